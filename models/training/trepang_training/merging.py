"""Merges TISC-Net's anchors as Trepang does, so that what validation measures holds for what ships."""

from dataclasses import dataclass

import numpy as np

from .geometry import area, shared_area

# Boxes that overlap by more than this are on one animal.
SAME = 0.55


@dataclass
class Found:
    box: np.ndarray
    score: float
    trunk: np.ndarray | None


def iou(a: np.ndarray, b: np.ndarray) -> float:
    shared = shared_area(a, b)
    return shared / max(area(a) + area(b) - shared, 1e-9)


def merged(anchors: list[Found]) -> list[Found]:
    """Best first. Each is the mean of the anchors that NMS would delete for it, weighed by their squared scores."""
    kept: list[Found] = []
    weights: list[float] = []
    for anchor in sorted(anchors, key=lambda anchor: -anchor.score):
        twin = next((index for index, one in enumerate(kept) if iou(one.box, anchor.box) > SAME), None)
        if twin is None:
            kept.append(Found(anchor.box, anchor.score, anchor.trunk))
            weights.append(anchor.score**2)
        else:
            weights[twin] = absorb(kept[twin], weights[twin], anchor)
    return kept


def absorb(own: Found, weight: float, other: Found) -> float:
    """Gives the new weight. A trunk that lies another way is another opinion, and is left out."""
    if own.trunk is None or other.trunk is None:
        return weight
    tips = own.trunk[[0, -1]]
    ways = [(float(np.linalg.norm(way[[0, -1]] - tips, axis=1).sum()), way) for way in (other.trunk, other.trunk[::-1])]
    apart, aligned = min(ways, key=lambda way: way[0])
    if apart > 0.5 * np.linalg.norm(own.box[2:] - own.box[:2]):
        return weight
    weight += other.score**2
    share = other.score**2 / weight
    own.box = own.box + (other.box - own.box) * share
    own.trunk = own.trunk + (aligned - own.trunk) * share
    return weight
