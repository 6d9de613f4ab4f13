"""From a body's mask to its trunk and breadth."""

from itertools import cycle

import cv2
import numpy as np

from .bezier import SAMPLES, arc_length, basis, evenly, fitter

# Alternating these two grows an octagon, which is near enough to a circle.
NEIGHBOURS = [cv2.getStructuringElement(shape, (3, 3)) for shape in (cv2.MORPH_CROSS, cv2.MORPH_RECT)]


def steps_from(seed: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """How far each of the mask's pixels is from `seed`, going only through the mask."""
    reached, steps = np.zeros(mask.shape, np.uint8), np.zeros(mask.shape)
    reached[seed[1], seed[0]] = 1
    for kernel in cycle(NEIGHBOURS):
        grown = cv2.dilate(reached, kernel) & mask
        if kernel.all() and np.array_equal(grown, reached):
            break
        steps, reached = steps + (1 - reached), grown
    return steps[mask > 0]


def first_guess(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Each pixel's place along the body. Distances through the body, unlike a straight axis, follow a curl."""
    one_end = pixels[steps_from(pixels[0], mask).argmax()]
    from_one = steps_from(one_end, mask)
    return from_one - steps_from(pixels[from_one.argmax()], mask)


def smooth_through(pixels: np.ndarray, along: np.ndarray, weights: np.ndarray, degree: int) -> np.ndarray:
    """The curve's middle part: a rounded or slanted end would pull it aside."""
    along = (along - along.mean()) / max(along.std(), 1e-6)
    first, last = np.quantile(along, [0.03, 0.97], weights=weights**2, method="inverted_cdf")
    places = np.linspace(first, last, SAMPLES)
    terms = np.linalg.lstsq(np.vander(along, degree + 1) * weights[:, None], pixels * weights[:, None])[0]
    return np.vander(places, degree + 1) @ terms


def carried_on(line: np.ndarray, reach: float) -> np.ndarray:
    """`line`, continued straight for `reach` at each end."""
    headings = line[[0, -1]] - line[[5, -6]]
    first, last = line[[0, -1]] + reach * headings / np.maximum(np.linalg.norm(headings, axis=1, keepdims=True), 1e-6)
    return evenly(np.r_[[first], line, [last]], 8 * SAMPLES)


def trunk_of(mask: np.ndarray) -> tuple[np.ndarray, float]:
    """A principal curve through one connected body, from tip to tip, as control points; and the body's breadth."""
    pixels = np.argwhere(mask)[:, ::-1]
    along, reach = first_guess(mask, pixels), float(np.sqrt(len(pixels)))
    inset = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # The core counts most, or the curve would wind from corner to corner of a stubby body.
    centres, weights = pixels + 0.5, inset[1:-1, 1:-1][mask > 0]
    for degree in (2, 2, 2, 3):
        line = carried_on(smooth_through(centres, along, weights, degree), reach)
        along = (np.square(line).sum(1) - 2 * centres @ line.T).argmin(1)
    columns, rows = np.floor(line).astype(int).T + 1
    inside = np.flatnonzero(np.pad(mask, 1)[rows.clip(0, mask.shape[0] + 1), columns.clip(0, mask.shape[1] + 1)])
    body = line[inside[0] : inside[-1] + 1] if len(inside) > 1 else line
    trunk = (fitter() @ evenly(body, SAMPLES)).astype(np.float32)
    return trunk, breadth_along(trunk, inset)


def breadth_along(trunk: np.ndarray, inset: np.ndarray) -> float:
    middle = (basis() @ trunk)[SAMPLES // 4 : -SAMPLES // 4] + 0.5
    # The nearest edge is usually a dent, so the median would read thin.
    return 2 * float(np.quantile(cv2.remap(inset, middle[None], None, cv2.INTER_LINEAR), 0.6))  # type: ignore[call-overload]


def tube_fit(mask: np.ndarray, trunk: np.ndarray, breadth: float) -> float:
    """The overlap of the mask with the round-ended tube that this trunk and breadth describe."""
    line = evenly(basis() @ trunk, SAMPLES)
    end = min(round(SAMPLES * breadth / 2 / max(arc_length(trunk), 1)), SAMPLES // 2 - 1)
    spine = np.rint(line[end : SAMPLES - end] - 0.5).astype(np.int32)
    tube = cv2.polylines(np.zeros_like(mask), [spine], False, (1,), max(round(breadth), 1))
    return float((tube & mask).sum() / (tube | mask).sum())
