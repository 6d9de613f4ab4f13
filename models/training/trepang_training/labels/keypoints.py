"""Tells a trunk's five control points from other keypoints, such as a head and a tail."""

import logging
import re
from pathlib import Path

import numpy as np

from ..bezier import CONTROL_POINTS

# A keypoint that is named only in these words marks a part of the body, and cannot be an inner control point.
BODY_PARTS = {"head", "tail", "snout", "nose", "mouth", "anus", "eye", "fin", "side", "tip"}
LANDMARKS = BODY_PARTS | {"left", "right", "top", "bottom", "dorsal", "ventral"}


def fits_a_trunk(values: int) -> bool:
    """Whether this many numbers can be five points, with or without their visibility."""
    return values in (2 * CONTROL_POINTS, 3 * CONTROL_POINTS)


def are_landmarks(names: list[str]) -> bool:
    """Whether five keypoints with these names mark parts of the body, and do not run along it."""
    inner_names = [set(re.findall(r"[^\W\d_]+", name.lower())) for name in names[1:-1]]
    return len(names) == CONTROL_POINTS and any(words and words <= LANDMARKS for words in inner_names)


def trunk_from(keypoints: list[float]) -> np.ndarray | None:
    """A trunk with an unlabelled point is no trunk."""
    if not fits_a_trunk(len(keypoints)) or not any(keypoints):
        return None
    points = np.array(keypoints, np.float32).reshape(CONTROL_POINTS, -1)
    return points[:, :2] if (points[:, 2:] > 0).all() else None


def warn_of_others(path: Path, description: str) -> None:
    logging.getLogger(__name__).warning(
        f"{path}: the keypoints ({description:.200}) are not a trunk, which is {CONTROL_POINTS} control points along "
        "the body, so only those animals' boxes are used"
    )
