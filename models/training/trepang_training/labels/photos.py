"""Labelled photos, in one form whatever their format. (0, 0) is the image's corner."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

DECOY = "background"
new_identity = count().__next__


class DataError(Exception):
    """A fault in the user's files, worded for the user."""


@dataclass
class Animal:
    kind: str
    box: np.ndarray
    trunk: np.ndarray | None = None
    breadth: float | None = None
    outline: np.ndarray | None = None
    # The share of the body that is out of sight, and the identity of what hides it, where those are known.
    hidden: float | None = None
    covered_by: int | None = None
    identity: int = field(default_factory=new_identity)


@dataclass
class Photo:
    path: Path
    animals: list[Animal]
    # Things that only look like animals. Crops are aimed at them, so that the network learns the difference.
    decoys: list[Animal] = field(default_factory=list)
    # The classes that its set was labelled for. An unboxed animal of another class may be in the picture.
    labelled_for: tuple[str, ...] = ()

    def pixels(self) -> np.ndarray:
        image = cv2.imread(str(self.path), cv2.IMREAD_COLOR_RGB)
        if image is None:
            raise DataError(f"{self.path} is not a readable image")
        return image


@dataclass
class Labelled:
    classes: list[str]
    photos: list[Photo]


def picture_size(path: Path) -> tuple[int, int]:
    with Image.open(path) as opened:
        return ImageOps.exif_transpose(opened).size
