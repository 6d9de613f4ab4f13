"""Bends a skin along a made-up trunk, and lays it on the bed. Real photos show too few species."""

from dataclasses import dataclass

import cv2
import numpy as np

from .bezier import SAMPLES, evenly, fitter
from .geometry import area, bounds, clipped, rotation, shared_area
from .labels import Animal
from .lighting import Thing, set_down
from .skins import BREADTHS, LENGTHS, Skin, dressed

LEAST_BREADTH_PX = 7


@dataclass
class Posture:
    """An arc of a circle, with a ripple on it. `along` and `across` are in pixels from the body's middle."""

    centre: np.ndarray
    heading: float
    curvature: float
    ripple: float
    ripple_rate: float
    ripple_phase: float

    def swerve(self, along: np.ndarray) -> np.ndarray:
        return self.ripple * np.sin(along * self.ripple_rate + self.ripple_phase)

    def place(self, along: np.ndarray, across: np.ndarray) -> np.ndarray:
        radius, turn = 1 / self.curvature - across - self.swerve(along), along * self.curvature
        points = np.stack([radius * np.sin(turn), 1 / self.curvature - radius * np.cos(turn)], -1)
        return points @ rotation(self.heading).T + self.centre

    def along_and_across(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cosine, sine = (float(f(self.heading)) * self.curvature for f in (np.cos, np.sin))
        x, y = x - float(self.centre[0]), y - float(self.centre[1])
        ahead, inwards = x * cosine + y * sine, 1 + x * sine - y * cosine
        along = np.arctan2(ahead, inwards) / self.curvature
        return along, (1 - np.sqrt(ahead**2 + inwards**2)) / self.curvature - self.swerve(along)


def any_posture(centre: np.ndarray, length: float, elongation: float, rng: np.random.Generator) -> Posture:
    """Most lie nearly straight. The thinner a body is, the more it can curl and wind."""
    turn = min(0.05 + abs(rng.normal(0, rng.choice([0.6, 0.6, 1.8]))), 0.65 * elongation, 3.8)
    ripple = float(rng.normal(0, 0.004) * elongation * length)
    rate, phase = rng.uniform(4, 7) / length, rng.uniform(0, 2 * np.pi)
    return Posture(centre, rng.uniform(0, 2 * np.pi), float(rng.choice([-1, 1]) * turn / length), ripple, rate, phase)


def lay_body(
    canvas: np.ndarray,
    present: list[Animal],
    kind: str,
    real: Skin | None,
    centre: np.ndarray,
    length: float,
    rng: np.random.Generator,
) -> Animal | None:
    """Gives the animal's label, or nothing if it would cover one of `present` or be out of sight."""
    if real is None:
        elongation = float(np.exp(rng.triangular(np.log(2.3), np.log(3.8), np.log(12))))
    else:
        elongation = max(real.elongation * rng.uniform(0.85, 1.3), 2.2)
    breadth = max(length / elongation, LEAST_BREADTH_PX)
    posture = any_posture(centre, length, length / breadth, rng)
    colours, mask = dressed(real, length, breadth, rng)
    strip_rows, strip_columns = mask.shape
    spacing = np.array([LENGTHS * length / strip_columns, BREADTHS * breadth / strip_rows])
    contours, _ = cv2.findContours((mask > 0.5).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    rim = (max(contours, key=len)[:, 0] + 0.5 - np.array([strip_columns, strip_rows]) / 2) * spacing
    outline = posture.place(*rim.T)
    # People draw a box a little outside the body.
    box = bounds(outline) + np.array([-1, -1, 1, 1], np.float32) * (1 + 0.015 * length)
    line = posture.place(np.linspace(-length / 2, length / 2, SAMPLES), np.zeros(SAMPLES))
    trunk = (fitter() @ evenly(line, SAMPLES)).astype(np.float32)
    size = (canvas.shape[1], canvas.shape[0])
    animal = clipped(Animal(kind, box, trunk, breadth, outline, hidden=0.0), size)
    if animal is None or covers_any(animal.box, present):
        return None

    x0, y0, x1, y1 = np.rint(box + 0.7 * breadth * np.array([-1, -1, 1, 1])).clip(0, size * 2).astype(int)
    x, y = np.meshgrid(np.arange(x0, x1, dtype=np.float32) + 0.5, np.arange(y0, y1, dtype=np.float32) + 0.5)
    along, across = posture.along_and_across(x, y)
    column = along / float(spacing[0]) + (strip_columns - 1) / 2
    row = across / float(spacing[1]) + (strip_rows - 1) / 2
    bent_colours = cv2.remap(colours, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    bent_mask = cv2.remap(mask, column, row, cv2.INTER_LINEAR)
    is_seen = set_down(canvas, Thing(np.array([x0, y0]), bent_colours, bent_mask, breadth / 2), rng)
    return animal if is_seen else None


def covers_any(box: np.ndarray, present: list[Animal]) -> bool:
    return any(shared_area(other.box, box) > 0.12 * min(area(other.box), area(box)) for other in present)
