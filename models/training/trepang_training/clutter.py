"""Made-up things that are not sea cucumbers.

They have the bodies' skins and lighting. Without them a network learns that anything odd on the bed is an animal.
"""

import string

import cv2
import numpy as np

from .bodies import covers_any
from .geometry import rotation
from .labels import Animal
from .lighting import Thing, set_down
from .noise import undulation
from .skins import any_hue, made_up_pattern

# Each shape is drawn in a square of this many of its lengths, which leaves room for a shadow.
ROOM = 1.4


def filled(side: int, corners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`corners` are in lengths of the thing, from its middle."""
    points = (corners @ rotation(rng.uniform(0, 7)).T / ROOM + 0.5) * side
    return cv2.fillPoly(np.zeros((side, side), np.uint8), [np.rint(points).astype(np.int32)], (1,))


def stone(side: int, rng: np.random.Generator) -> np.ndarray:
    """Or a bag, a sponge or a coral head."""
    turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    lumps = sum(rng.normal(0, 0.15 / order) * np.sin(order * turns + rng.uniform(0, 7)) for order in range(2, 8))
    outline = 0.45 * (1 + lumps) * np.stack([np.cos(turns), np.sin(turns) * rng.uniform(0.6, 1)])
    return filled(side, outline.T, rng)


def slab(side: int, rng: np.random.Generator) -> np.ndarray:
    """Long, but with corners."""
    points = rng.uniform(-0.5, 0.5, (rng.integers(4, 8), 2)) * [1.1, rng.uniform(0.3, 0.9)]
    return filled(side, cv2.convexHull(points.astype(np.float32))[:, 0], rng)


def branches(side: int, rng: np.random.Generator) -> np.ndarray:
    """A starfish, or a piece of coral."""
    mask, middle = np.zeros((side, side), np.uint8), np.full(2, side / 2)
    limbs, first, width = int(rng.integers(3, 7)), rng.uniform(0, 7), side * rng.uniform(0.03, 0.06)
    for limb in range(limbs):
        ahead, aside = rotation(first + 2 * np.pi * limb / limbs + rng.normal(0, 0.2)).T
        tip = middle + ahead * side / ROOM * rng.uniform(0.3, 0.5)
        tip_width = width * rng.uniform(0.2, 0.9)
        corners = [middle - aside * width, tip - aside * tip_width, tip + aside * tip_width, middle + aside * width]
        cv2.fillConvexPoly(mask, np.rint(corners).astype(np.int32), (1,))
    return mask


def ragged(side: int, rng: np.random.Generator) -> np.ndarray:
    """A tuft of weed, or the dark under a ledge."""
    core = filled(side, np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [0.42, rng.uniform(0.07, 0.25)], rng)
    core = cv2.blur(core.astype(np.float32), (side // 5 + 1,) * 2)
    rough = undulation((side, side), side / 7, rng) + 0.7 * undulation((side, side), max(side / 25, 1.5), rng)
    return (core * (1 + 0.55 * rough) > 0.5).astype(np.uint8)


def lay_clutter(
    canvas: np.ndarray, present: list[Animal], centre: np.ndarray, length: float, rng: np.random.Generator
) -> np.ndarray | None:
    """Gives its box, or nothing if it would cover one of `present` or be out of sight."""
    side = round(ROOM * length)
    shape = (stone, stone, slab, branches, ragged, ragged)[rng.integers(6)]
    mask = shape(side, rng)
    radius = 0.0 if shape is ragged else float(cv2.distanceTransform(mask, cv2.DIST_L2, 3).max()) + 1
    colours = made_up_pattern((side, side), length / 4, rng)[..., None] * any_hue(rng)
    corner = np.rint(centre - side / 2).astype(int)
    (x0, y0), (x1, y1) = (-corner).clip(0, side), (np.array(canvas.shape[1::-1]) - corner).clip(0, side)
    mask, colours, corner = mask[y0:y1, x0:x1], colours[y0:y1, x0:x1], corner.clip(0)
    if not mask.any():
        return None
    x, y, width, height = cv2.boundingRect(mask)
    box = np.array([x, y, x + width, y + height], np.float32) + np.tile(corner, 2)
    if covers_any(box, present):
        return None
    return box if set_down(canvas, Thing(corner, colours, mask.astype(np.float32), radius), rng) else None


def lay_rope(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Or a pipe, a tape or a frame: as thick as an animal, but with no end in sight."""
    rows, columns = canvas.shape[:2]
    along = np.linspace(-1.5, 1.5, 40)
    line = np.c_[along, rng.normal(0, 0.15) + rng.normal(0, 0.2) * along**2] @ rotation(rng.uniform(0, 7)).T
    width = int(rng.integers(3, 4 + columns // 10))
    points = np.rint((line + 0.5) * [columns, rows]).astype(np.int32)
    mask = cv2.polylines(np.zeros((rows, columns), np.uint8), [points], False, (1,), width)
    colours = made_up_pattern((columns, rows), width, rng)[..., None] * any_hue(rng)
    set_down(canvas, Thing(np.zeros(2, int), colours, mask.astype(np.float32), width / 2), rng)


def burn_in_text(canvas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As an ROV writes its depth and the time on its video. Gives the first line's box."""
    font, scale = int(rng.integers(4)), rng.uniform(0.35, 1.0)
    x, y = (int(place) for place in rng.uniform([0, 0.15], [0.6, 0.8]) * canvas.shape[1::-1])
    colour = [(245, 245, 245), (245, 245, 245), (250, 240, 60), (70, 240, 70)][rng.integers(4)]
    letters = list(3 * string.digits + string.ascii_uppercase + "::..  m")
    lines = ["".join(rng.choice(letters, rng.integers(3, 10))) for _ in range(rng.integers(1, 4))]
    (width, height), _ = cv2.getTextSize(lines[0], font, scale, 2)
    strokes = [((20, 20, 20), 4)] * int(rng.integers(2)) + [(colour, int(rng.integers(1, 3)))]
    for ink, thickness in strokes:
        for number, line in enumerate(lines):
            cv2.putText(canvas, line, (x, y + round(1.6 * height * number)), font, scale, ink, thickness, cv2.LINE_AA)
    return np.array([x, y - height, x + width, y], np.float32)
