"""Reads an Ultralytics text file of labels, which has a row for each animal."""

import math
import re
from enum import Enum, auto

import numpy as np

from ..bezier import CONTROL_POINTS
from .keypoints import fits_a_trunk, trunk_from
from .photos import Animal

# Tools let a label stick out of the picture. A share past this is a count of pixels.
LARGEST_SHARE = 1.5
LEAST_OUTLINE_SHARE = -0.5
# Four corners are a box, perhaps a turned one, and would cut a piece of the bed out with the animal.
LEAST_OUTLINE_CORNERS = 5


class Keypoints(Enum):
    """What follows the box in a row, by the set's `kpt_shape`.

    A row's length alone cannot tell: an outline of seven points is as long as a box and five keypoints.
    """

    UNSTATED = auto()
    TRUNK = auto()
    TRUNK_WITH_VISIBILITY = auto()
    OTHER = auto()


TRUNK_VALUES = {Keypoints.TRUNK: 2 * CONTROL_POINTS, Keypoints.TRUNK_WITH_VISIBILITY: 3 * CONTROL_POINTS}


def parse_rows(text: str, classes: dict[int, str], keypoints: Keypoints, size: np.ndarray) -> list[Animal]:
    animals = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if values := numbers_in(line):
                animals.append(animal_of(values, classes, keypoints, size))
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
    return animals


def numbers_in(line: str) -> list[float]:
    """A spreadsheet may have put in tabs, semicolons or commas. Beside another separator, a comma is a decimal mark."""
    separators = r"[\s;]" if re.search(r"[\s;]", line.strip()) else ","
    words = [word.strip('",') for word in re.split(separators, line.strip())]
    values = [float(word.replace(",", ".")) for word in words if word]
    if not all(map(math.isfinite, values)):
        raise ValueError("a number is not finite")
    return values


def animal_of(values: list[float], classes: dict[int, str], keypoints: Keypoints, size: np.ndarray) -> Animal:
    number, *shares = values
    if len(shares) < 4:
        raise ValueError("expected a class and the four numbers of a box")
    if number not in classes:
        raise ValueError(f"class {number:g} is not among the names")
    kind = classes[int(number)]
    rest = shares[4:]
    # One more number is a score or a track's id, and a long run of zeros is keypoints that nobody labelled.
    is_only_a_box = len(rest) <= 1 or (len(rest) > 2 and not any(rest))
    if is_only_a_box or keypoints is Keypoints.OTHER:
        return Animal(kind, box_of(shares[:4], size))
    if keypoints is Keypoints.UNSTATED and len(rest) % 2 == 0:
        return outlined(kind, shares, size)
    if keypoints is Keypoints.UNSTATED and not fits_a_trunk(len(rest)):
        raise ValueError(
            f"{len(shares)} numbers after the class are not a box, an outline, or a box and {CONTROL_POINTS} "
            "keypoints; for other keypoints, add kpt_shape to the data.yaml"
        )
    if keypoints in TRUNK_VALUES and len(rest) != TRUNK_VALUES[keypoints]:
        raise ValueError(
            f"kpt_shape gives {CONTROL_POINTS} keypoints in {TRUNK_VALUES[keypoints]} numbers, but {len(rest)} follow "
            "the box; correct kpt_shape, or remove it if the rows are outlines"
        )
    trunk = trunk_from(rest)
    return Animal(kind, box_of(shares[:4], size), None if trunk is None else trunk * size)


def box_of(shares: list[float], size: np.ndarray) -> np.ndarray:
    if not all(0 <= share <= LARGEST_SHARE for share in shares):
        raise ValueError("a box is in shares of the picture, from 0 to 1")
    x, y, width, height = shares
    return (np.array([[x - width / 2, y - height / 2], [x + width / 2, y + height / 2]], np.float32) * size).ravel()


def outlined(kind: str, shares: list[float], size: np.ndarray) -> Animal:
    if not all(LEAST_OUTLINE_SHARE <= share <= LARGEST_SHARE for share in shares):
        raise ValueError(
            "an outline is in shares of the picture, from 0 to 1; "
            "if the row has keypoints, add kpt_shape to the data.yaml"
        )
    corners = np.array(shares, np.float32).reshape(-1, 2) * size
    outline = corners if len(corners) >= LEAST_OUTLINE_CORNERS else None
    return Animal(kind, np.r_[corners.min(0), corners.max(0)], outline=outline)
