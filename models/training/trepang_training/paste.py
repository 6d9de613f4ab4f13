"""Pastes an outlined animal onto another seabed, stretched, bent and turned. Trunk labels are scarce."""

import cv2
import numpy as np

from .geometry import area, moved, rotation
from .labels import Animal


def paste(
    canvas: np.ndarray, present: list[Animal], source: np.ndarray, animal: Animal, zoom: float, rng: np.random.Generator
) -> None:
    """Adds to `canvas` and `present`, unless the spot that it draws is taken or crosses the edge."""
    if animal.trunk is None or animal.outline is None:
        return
    chord, centre = animal.trunk[-1] - animal.trunk[0], animal.outline.mean(0)
    stretch = np.diag([rng.uniform(0.8, 1.3), rng.uniform(0.85, 1.15) * rng.choice([-1, 1])]) * zoom
    lay_flat = stretch @ rotation(-np.arctan2(chord[1], chord[0]))
    bend = rng.normal(0, 0.45) / max(np.ptp((animal.outline - centre) @ lay_flat[0]), 1)
    turn, place = rotation(rng.uniform(0, 2 * np.pi)), rng.uniform(0.15, 0.85, 2) * canvas.shape[1::-1]

    def bent(points: np.ndarray, amount: float) -> np.ndarray:
        return np.stack([points[..., 0], points[..., 1] + amount * points[..., 0] ** 2], -1)

    def forward(points: np.ndarray) -> np.ndarray:
        return bent((points - centre) @ lay_flat.T, bend) @ turn.T + place

    pasted = moved(animal, forward, abs(float(np.linalg.det(stretch))), upright=False)
    x0, y0, x1, y1 = np.rint(pasted.box + [-6, -6, 6, 6]).astype(int)
    taken = any(
        area(np.r_[np.maximum(other.box[:2], pasted.box[:2]), np.minimum(other.box[2:], pasted.box[2:])])
        > 0.15 * min(area(other.box), area(pasted.box))
        for other in present
    )
    if taken or min(x0, y0) < 0 or x1 > canvas.shape[1] or y1 > canvas.shape[0]:
        return
    grid = np.stack(np.meshgrid(np.arange(x0, x1), np.arange(y0, y1)), -1) + 0.5
    origin = bent((grid - place) @ turn, -bend) @ np.linalg.inv(lay_flat).T + centre - 0.5
    x, y = origin.astype(np.float32).transpose(2, 0, 1)
    patch = cv2.remap(source, x.copy(), y.copy(), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    body = np.zeros(patch.shape[:2], np.uint8)
    cv2.fillPoly(body, [np.rint(forward(animal.outline) - [x0 + 0.5, y0 + 0.5]).astype(np.int32)], (1,))
    # A rim of varying width comes along, so that the seam does not give the tips away.
    rim = 2 * int(rng.integers(0, 5)) + 1
    with_rim = cv2.dilate(body, np.ones((rim, rim), np.uint8)).astype(np.float32)
    alpha = cv2.GaussianBlur(with_rim, (0, 0), rng.uniform(0.8, 2.0))[..., None]
    bed = canvas[y0:y1, x0:x1]
    tint = (np.array(cv2.mean(bed)[:3]) + 8) / (np.array(cv2.mean(patch, 1 - body)[:3]) + 8)
    bed[:] = np.clip(alpha * patch * tint + (1 - alpha) * bed, 0, 255)
    present.append(pasted)
