"""Pastes animals onto other pictures, stretched, bent and turned. Trunk labels and known overlaps are scarce."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from .bezier import arc_length, basis
from .geometry import CIRCLE, area, clipped, moved, rotation, shared_area
from .labels import Animal, new_identity

MOST_HIDDEN = 0.6


@dataclass
class Cutout:
    """An animal and the picture that it comes from. One without an outline must be round."""

    source: np.ndarray
    animal: Animal


@dataclass
class Placement:
    centre: np.ndarray
    zoom: float
    heading: float


def span(animal: Animal) -> float:
    return float(np.sqrt(area(animal.box))) if animal.trunk is None else arc_length(animal.trunk)


def body_points(animal: Animal) -> np.ndarray:
    """Along the trunk, or else spread over the ellipse in the box."""
    if animal.trunk is not None:
        return basis() @ animal.trunk
    disc = CIRCLE[np.arange(32) * 13 % 32] * np.sqrt(np.linspace(0.02, 0.65, 32))[:, None]
    return (animal.box[:2] + animal.box[2:] + disc * (animal.box[2:] - animal.box[:2])) / 2


def across(under: Animal, over: Animal, rng: np.random.Generator) -> Placement:
    """On `under` or just beside it: near misses teach that touching is not covering."""
    traced = (under.trunk is not None, over.trunk is not None)
    ratio = {(True, False): 0.5, (False, True): 2.0}.get(traced, 1.0) * np.exp(rng.uniform(-0.3, 0.3))
    size, heading = ratio * span(under), rng.uniform(0, 2 * np.pi)
    if under.trunk is None:
        away = rotation(rng.uniform(0, 2 * np.pi))[0] * rng.uniform(0.3, 0.85) * span(under)
        return Placement((under.box[:2] + under.box[2:]) / 2 + away, size / span(over), heading)
    body, chord = body_points(under), under.trunk[-1] - under.trunk[0]
    place = rng.uniform(-0.2, 1.2)
    centre = body[int(np.clip(place, 0, 1) * (len(body) - 1))] + (place - np.clip(place, 0, 1)) * chord
    if over.trunk is not None and rng.random() < 0.3:
        # End to end, two animals look most like one.
        heading = np.arctan2(chord[1], chord[0]) + rng.normal(0, 0.4)
    along = rotation(heading)[:, 0] * rng.uniform(-0.45, 0.45) * (over.trunk is not None)
    return Placement(centre + size * (along + rng.normal(0, 0.12, 2)), size / span(over), heading)


def round_matte(patch: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """How much nearer a pixel's colour is to the core's than to the rim's. `radius` is 1 on the box's ellipse."""
    if not (radius < 0.45).any() or not (radius > 1).any():
        return np.zeros_like(radius)
    core, rim = (np.median(patch[where], 0) for where in (radius < 0.45, radius > 1))
    likeness = (patch - rim) @ (core - rim) / max(float(np.square(core - rim).sum()), 1)
    return np.maximum(1.7 * likeness - 0.3, 5 * (0.72 - radius)).clip(0, 1) * (8 * (1.0 - radius)).clip(0, 1)


def paste(
    canvas: np.ndarray,
    present: list[Animal],
    cutout: Cutout,
    at: Placement,
    under: Animal | None,
    tinted: bool,
    rng: np.random.Generator,
) -> None:
    """Adds to `canvas` and `present`, unless that would hide too much, or cover anything but `under`."""
    animal, size = cutout.animal, (canvas.shape[1], canvas.shape[0])
    centre = body_points(animal).mean(0)
    chord = np.array([1, 0]) if animal.trunk is None else animal.trunk[-1] - animal.trunk[0]
    long, broad = (1, 1) if animal.trunk is None else (rng.uniform(0.8, 1.3), rng.uniform(0.85, 1.15))
    lay_flat = np.diag([long, broad * rng.choice([-1, 1])]) * at.zoom @ rotation(-np.arctan2(chord[1], chord[0]))
    bend = rng.normal(0, 0.45) / max(span(animal) * at.zoom * long, 1) * (animal.trunk is not None)
    turn = rotation(at.heading)

    def bent(points: np.ndarray, amount: float) -> np.ndarray:
        return np.stack([points[..., 0], points[..., 1] + amount * points[..., 0] ** 2], -1)

    def forward(points: np.ndarray) -> np.ndarray:
        return bent((points - centre) @ lay_flat.T, bend) @ turn.T + at.centre

    whole = moved(animal, forward, abs(float(np.linalg.det(lay_flat))), upright=False)
    pasted = clipped(replace(whole, identity=new_identity(), hidden=0.0, covered_by=None), size)
    if pasted is None or any(
        other is not under and shared_area(other.box, pasted.box) > 0.15 * min(area(other.box), area(pasted.box))
        for other in present
    ):
        return
    x0, y0, x1, y1 = np.rint(pasted.box + [-6, -6, 6, 6]).clip(0, np.tile(size, 2)).astype(int)
    grid = np.stack(np.meshgrid(np.arange(x0, x1), np.arange(y0, y1)), -1) + 0.5
    origin = (bent((grid - at.centre) @ turn, -bend) @ np.linalg.inv(lay_flat).T + centre).astype(np.float32)
    patch = cv2.remap(cutout.source, origin - 0.5, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)  # type: ignore[call-overload]
    if animal.outline is None:
        alpha = round_matte(patch, np.linalg.norm(2 * (origin - centre) / (animal.box[2:] - animal.box[:2]), axis=2))
    else:
        body = np.zeros(patch.shape[:2], np.uint8)
        cv2.fillPoly(body, [np.rint(forward(animal.outline) - [x0 + 0.5, y0 + 0.5]).astype(np.int32)], (1,))
        # A rim of varying width comes along, so that the seam does not give the tips away.
        # On another body it would be a halo.
        rim = 2 * int(rng.integers(0, 5)) * (under is None) + 1
        with_rim = cv2.dilate(body, np.ones((rim, rim), np.uint8)).astype(np.float32)
        alpha = cv2.GaussianBlur(with_rim, (0, 0), rng.uniform(0.6, 2.0 if under is None else 1.3))
    if not (alpha > 0.5).any():
        return
    if under is not None:
        x, y = (body_points(under) - [x0, y0]).T.astype(np.float32)
        share = float((cv2.remap(alpha.astype(np.float32), x[None], y[None], cv2.INTER_NEAREST) > 0.5).mean())
        if share > MOST_HIDDEN:
            return
        under.hidden, under.covered_by = share, pasted.identity
    bed = canvas[y0:y1, x0:x1]
    tint = (np.array(cv2.mean(bed)[:3]) + 8) / (np.array(cv2.mean(patch, np.uint8(alpha < 0.5))[:3]) + 8)  # type: ignore[call-overload]
    bed[:] = np.clip(alpha[..., None] * patch * (tint if tinted else 1) + (1 - alpha[..., None]) * bed, 0, 255)
    present.append(pasted)
