"""The second look's input: a square window on one box. See docs/second-look.md."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from .bodies import covers_any, lay_body
from .clutter import burn_in_text, lay_clutter
from .geometry import letterbox
from .labels import Animal, DataError, Labelled, Photo
from .pools import Decoded, Pool, Wardrobe
from .scenes import other_camera, other_water, recompressed

SIDE = 128
# The window's side, in longer sides of the box.
CONTEXT = 1.4
LEAST_WINDOW_PX = 32
# The bed on which one made-up thing is laid.
STAGE_SIDE = 192
# Many photos of animals are small, and most photos of empty beds are sharp. Unless both are coarsened alike, the
# network learns to tell them apart by that.
COARSENED_SHARE = 0.6
COARSE_SIDES = (44, 100)
Sighting = tuple[np.ndarray, np.ndarray]


class Verdicts(NamedTuple):
    is_animal: Tensor


def window(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """It slides to stay within the picture, so that the network is shown no false edge."""
    picture = np.array(image.shape[1::-1])
    size = np.minimum(round(max(CONTEXT * float((box[2:] - box[:2]).max()), LEAST_WINDOW_PX)), picture)
    x, y = np.rint((box[:2] + box[2:] - size) / 2).clip(0, picture - size).astype(int)
    return image[y : y + size[1], x : x + size[0]]


def glimpse(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    return fitted(window(image, box))


def fitted(view: np.ndarray) -> np.ndarray:
    is_square = view.shape[0] == view.shape[1]
    return cv2.resize(view, (SIDE, SIDE)) if is_square else letterbox(view, [], (SIDE, SIDE))[0]


def shaken(box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As a detector would draw it."""
    extent = (box[2:] - box[:2]) * np.exp(rng.normal(0, 0.12))
    centre = (box[:2] + box[2:]) / 2 + rng.normal(0, 0.04, 2) * extent.max()
    return np.r_[centre - extent / 2, centre + extent / 2]


def coarsened(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    zoom = rng.uniform(*COARSE_SIDES) / max(view.shape[:2])
    return view if zoom >= 1 else recompressed(cv2.resize(view, None, None, zoom, zoom, cv2.INTER_AREA), rng)


class Glimpses(Dataset[tuple[np.ndarray, bool]]):
    """Each depends only on the seed and its index. Nearly half show an animal of the first class."""

    def __init__(self, data: Labelled, close_ups: list[Photo], made_up: float, seed: int) -> None:
        self.photos, self.kind, self.made_up, self.seed = data.photos, data.classes[0], made_up, seed
        self.pixels, self.wardrobe = Decoded(), Wardrobe(data.photos + close_ups)
        self.empty = [photo for photo in data.photos if not photo.animals]

        def wanted(photo: Photo) -> list[Animal]:
            return [animal for animal in photo.animals if animal.kind == self.kind]

        def others(photo: Photo) -> list[Animal]:
            return [animal for animal in photo.animals if animal.kind != self.kind]

        with_animals = [photo for photo in data.photos if photo.animals]
        self.animals = self.weighted([(Pool(data.photos, wanted), 5), (Pool(close_ups, wanted), 4)])
        self.look_alikes = self.weighted(
            [
                (Pool(self.empty, lambda photo: photo.decoys), 7),
                (Pool(with_animals, lambda photo: photo.decoys), 3),
                (Pool(data.photos, others), 1),
            ]
        )
        if not self.animals:
            raise DataError(f"the second look needs boxes of {self.kind}")

    @staticmethod
    def weighted(pools: list[tuple[Pool, int]]) -> list[Pool]:
        return [pool for pool, weight in pools if pool.photos for _ in range(weight)]

    def __getitem__(self, index: int) -> tuple[np.ndarray, bool]:
        rng = np.random.default_rng([self.seed, index])
        is_animal = rng.random() < 0.45
        image, box = self.source(is_animal, rng)(rng)
        view = window(image, shaken(box, rng))
        view = np.ascontiguousarray(np.rot90(view, rng.integers(4))[:: rng.choice([-1, 1])])
        if rng.random() < COARSENED_SHARE:
            view = coarsened(view, rng)
        view = fitted(view)
        return other_camera(other_water(view, rng), rng) if rng.random() < 0.7 else view, is_animal

    def source(self, is_animal: bool, rng: np.random.Generator) -> Callable[[np.random.Generator], Sighting]:
        if rng.random() < self.made_up * (1 if is_animal else 0.6):
            return self.body if is_animal else self.clutter
        if is_animal:
            return self.animal
        return self.look_alike if self.look_alikes and rng.random() < 0.88 else self.anywhere

    def drawn(self, pools: list[Pool], rng: np.random.Generator) -> Sighting:
        photo, animal = pools[rng.integers(len(pools))].draw(rng)
        return self.pixels(photo), animal.box

    def animal(self, rng: np.random.Generator) -> Sighting:
        return self.drawn(self.animals, rng)

    def look_alike(self, rng: np.random.Generator) -> Sighting:
        return self.drawn(self.look_alikes, rng)

    def anywhere(self, rng: np.random.Generator) -> Sighting:
        """A place with no labelled animal. After a few tries, the emptiest picture of all: a plain one."""
        for _ in range(20):
            photos = self.empty if self.empty and rng.random() < 0.85 else self.photos
            photo = photos[rng.integers(len(photos))]
            image = self.pixels(photo)
            picture = np.array(image.shape[1::-1])
            side = picture.min() * rng.uniform(0.12, 0.55)
            corner = rng.uniform(0, picture - side)
            box = np.r_[corner, corner + side]
            if not covers_any(box, photo.animals):
                return image, box
        return np.full((SIDE, SIDE, 3), image.mean((0, 1)), np.uint8), np.array([0, 0, SIDE, SIDE])

    def bed(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
        """A canvas, and the centre and length of a thing to lay on it."""
        canvas = cv2.resize(window(*self.anywhere(rng)), (STAGE_SIDE,) * 2)
        # Now and then the picture's edge cuts it.
        spread = 0.45 if rng.random() < 0.12 else 0.08
        return canvas, STAGE_SIDE * (0.5 + rng.uniform(-spread, spread, 2)), STAGE_SIDE * rng.uniform(0.4, 0.75)

    def body(self, rng: np.random.Generator) -> Sighting:
        canvas, centre, length = self.bed(rng)
        animal = lay_body(canvas, [], self.kind, self.wardrobe.draw(rng), centre, length, rng)
        return self.animal(rng) if animal is None else (canvas, animal.box)

    def clutter(self, rng: np.random.Generator) -> Sighting:
        canvas, centre, length = self.bed(rng)
        box = burn_in_text(canvas, rng) if rng.random() < 0.1 else lay_clutter(canvas, [], centre, length, rng)
        return self.anywhere(rng) if box is None else (canvas, box)


def collate_glimpses(items: list[tuple[np.ndarray, bool]]) -> tuple[Tensor, Verdicts]:
    images, verdicts = zip(*items, strict=True)
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2), Verdicts(torch.tensor(verdicts).float())
