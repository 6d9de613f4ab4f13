"""What crops are drawn from: photos, their animals, and the skins of those that are outlined."""

from collections import defaultdict
from collections.abc import Callable
from math import sqrt
from pathlib import Path

import numpy as np

from .labels import Animal, Photo
from .skins import Skin, peeled

# Decoding is a third of a crop's cost. Each worker keeps this much.
DECODED_BYTES = 2e9


class Pool:
    """Animals to draw from, photo first, so that a few crowded photos do not fill every batch."""

    def __init__(self, photos: list[Photo], chosen: Callable[[Photo], list[Animal]]) -> None:
        self.photos = [(photo, animals) for photo in photos if (animals := chosen(photo))]

    def draw(self, rng: np.random.Generator) -> tuple[Photo, Animal]:
        photo, animals = self.photos[rng.integers(len(self.photos))]
        return photo, animals[rng.integers(len(animals))]


class Decoded:
    """Keeps decoded photos for as long as there is room."""

    def __init__(self) -> None:
        self.kept: dict[Path, np.ndarray] = {}
        self.room = DECODED_BYTES

    def __call__(self, photo: Photo) -> np.ndarray:
        if photo.path in self.kept:
            return self.kept[photo.path]
        image = photo.pixels()
        if image.nbytes < self.room:
            self.kept[photo.path] = image
            self.room -= image.nbytes
        return image


def is_outlined(animal: Animal) -> bool:
    return animal.trunk is not None and animal.outline is not None and bool(animal.breadth)


class Wardrobe:
    """Real skins. A folder's share goes by the root of its size, so that one large set leaves room for rare species."""

    def __init__(self, photos: list[Photo]) -> None:
        by_folder = defaultdict(list)
        for photo in photos:
            by_folder[photo.path.parent] += [(photo, animal) for animal in photo.animals if is_outlined(animal)]
        self.animals = [entry for entries in by_folder.values() for entry in entries]
        self.shares = np.cumsum([1 / sqrt(len(entries)) for entries in by_folder.values() for _ in entries])
        self.peeled: dict[int, Skin] = {}

    def draw(self, rng: np.random.Generator) -> Skin | None:
        """Half of the time there is none, and the body is made up altogether."""
        if not self.animals or rng.random() < 0.5:
            return None
        index = int(np.searchsorted(self.shares, rng.uniform(0, self.shares[-1])))
        if index not in self.peeled:
            photo, animal = self.animals[index]
            self.peeled[index] = peeled(photo.pixels(), animal)
        return self.peeled[index]
