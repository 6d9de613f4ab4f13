"""Moves labels together with their pixels."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from .bezier import SAMPLES, arc_length, basis, evenly, fitter
from .labels import Animal

PAD = (114, 114, 114)
CIRCLE = np.stack([f(np.linspace(0, 2 * np.pi, 32, endpoint=False)) for f in (np.cos, np.sin)], 1)


def rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def bounds(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points.min(0), points.max(0)]).astype(np.float32)


def area(box: np.ndarray) -> float:
    x0, y0, x1, y1 = box.tolist()
    return max(x1 - x0, 0) * max(y1 - y0, 0)


def shared_area(a: np.ndarray, b: np.ndarray) -> float:
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a.tolist(), b.tolist()
    return max(min(ax1, bx1) - max(ax0, bx0), 0) * max(min(ay1, by1) - max(ay0, by0), 0)


def moved(animal: Animal, move: Callable[[np.ndarray], np.ndarray], area_gain: float, upright: bool) -> Animal:
    """`upright` says that boxes stay boxes. Otherwise the outline, or an ellipse in the box, gives the new one."""
    centre, half = (animal.box[:2] + animal.box[2:]) / 2, (animal.box[2:] - animal.box[:2]) / 2
    box = bounds(move(centre + CIRCLE * half))
    if animal.outline is not None and not upright:
        # Keep the labeller's slack around the body.
        slack = np.mean((animal.box - bounds(animal.outline)) * [-1, -1, 1, 1]) * np.sqrt(area_gain)
        box = bounds(move(animal.outline)) + np.array([-1, -1, 1, 1], np.float32) * max(float(slack), 0)
    if animal.trunk is None:
        return replace(animal, box=box, breadth=None, outline=None)
    trunk = (fitter() @ move(basis() @ animal.trunk)).astype(np.float32)
    stretch = arc_length(trunk) / max(arc_length(animal.trunk), 1e-6)
    return replace(
        animal, box=box, trunk=trunk, breadth=animal.breadth and animal.breadth * area_gain / stretch, outline=None
    )


def clipped(animal: Animal, size: tuple[int, int]) -> Animal | None:
    """What a picture of `size` shows of it. A cut animal's trunk runs to the edge, which is how Trepang knows it."""
    visible = np.clip(animal.box, 0, size * 2).astype(np.float32)
    share = area(visible) / max(area(animal.box), 1e-6)
    if share <= 0.25 or (visible[2:] - visible[:2]).min() <= 4:
        return None
    if share > 0.9 or animal.trunk is None:
        return replace(animal, box=visible)
    line = basis() @ animal.trunk
    inside = np.flatnonzero(((line >= 0) & (line <= size)).all(1))
    if len(inside) < 0.4 * SAMPLES or len(inside) <= np.ptp(inside):
        return replace(animal, box=visible, trunk=None, breadth=None)
    shown = evenly(line[max(inside[0] - 1, 0) : inside[-1] + 2], SAMPLES)
    return replace(animal, box=visible, trunk=(fitter() @ shown).astype(np.float32))


def warp(
    image: np.ndarray, animals: list[Animal], linear: np.ndarray, shift: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, list[Animal]]:
    """Applies `linear @ point + shift` and drops the animals that fall outside `size`."""
    gain = abs(float(np.linalg.det(linear)))
    # OpenCV counts from pixel centres and the labels from corners.
    matrix = np.c_[linear, shift + linear @ [0.5, 0.5] - 0.5]
    view = cv2.warpAffine(image, matrix, size, flags=cv2.INTER_LINEAR, borderValue=PAD)
    upright = np.abs(linear).min() < 1e-6
    # Most of a crowded photo's animals are nowhere near the crop.
    boxes = np.reshape([animal.box for animal in animals], (-1, 2, 2))
    reach = np.ptp(boxes, axis=1) @ np.abs(linear).T + size
    near = (2 * np.abs(boxes.mean(1) @ linear.T + shift - np.divide(size, 2)) < reach).all(1)
    placed = (moved(a, lambda points: points @ linear.T + shift, gain, upright) for a in compress(animals, near))
    return view, [animal for whole in placed if (animal := clipped(whole, size))]


def fit_scale(image: np.ndarray, size: tuple[int, int]) -> float:
    return min(size[0] / image.shape[1], size[1] / image.shape[0])


def letterbox(image: np.ndarray, animals: list[Animal], size: tuple[int, int]) -> tuple[np.ndarray, list[Animal]]:
    scale = fit_scale(image, size)
    return warp(image, animals, np.eye(2) * scale, (np.array(size) - np.array(image.shape[1::-1]) * scale) / 2, size)
