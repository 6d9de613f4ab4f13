"""Augmented training crops. Each depends only on the seed and its index, so a resumed run continues exactly."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from torch.utils.data import Dataset

from .geometry import fit_scale, rotation, shared_area, warp
from .labels import Animal, Labelled, Photo
from .paste import Cutout, Placement, across, paste
from .scenes import Scene
from .targets import Sample

MIXUP_SHARE = 0.08
# Decoding is a third of a crop's cost. Each worker keeps this much.
DECODED_BYTES = 1.2e9


class Pool:
    """Animals to draw from, photo first, so that a few crowded photos do not fill every batch."""

    def __init__(self, photos: list[Photo], chosen: Callable[[Photo], list[Animal]]) -> None:
        self.photos = [(photo, animals) for photo in photos if (animals := chosen(photo))]

    def draw(self, rng: np.random.Generator) -> tuple[Photo, Animal]:
        photo, animals = self.photos[rng.integers(len(self.photos))]
        return photo, animals[rng.integers(len(animals))]


def is_round_and_alone(animal: Animal, photo: Photo) -> bool:
    width, height = animal.box[2:] - animal.box[:2]
    alone = all(other is animal or not shared_area(other.box, animal.box) for other in photo.animals)
    return bool(alone and animal.box.min() > 1 and 30 < max(width, height) < 1.2 * min(width, height))


class Crops(Dataset[Sample]):
    """Square crops at around the scale at which `input_size` shows a photo.

    Most are aimed at an animal of a class with trunks: on a CPU, pixels of bare seabed are the main cost.
    """

    def __init__(
        self, data: Labelled, scene: Scene, input_size: tuple[int, int], side: int, overlaps: float, seed: int
    ) -> None:
        self.photos, self.scene, self.input_size, self.side = data.photos, scene, input_size, side
        self.overlaps, self.seed, self.room = overlaps, seed, DECODED_BYTES
        self.decoded: dict[Path, np.ndarray] = {}

        def pool(admits: Callable[[Animal, Photo], bool]) -> Pool:
            return Pool(data.photos, lambda photo: [animal for animal in photo.animals if admits(animal, photo)])

        self.traced = pool(lambda animal, _: animal.trunk is not None)
        self.outlined = pool(lambda animal, _: animal.trunk is not None and animal.outline is not None)
        self.long_kinds = {animal.kind for _, animals in self.traced.photos for animal in animals}
        self.wanted = pool(lambda animal, _: animal.kind in (self.long_kinds or data.classes))
        self.round = pool(lambda a, photo: a.kind not in self.long_kinds and is_round_and_alone(a, photo))
        self.decoys = Pool(data.photos, lambda photo: photo.decoys)

    def __getitem__(self, index: int) -> Sample:
        rng = np.random.default_rng([self.seed, index])
        image, animals = self.mosaic(rng) if rng.random() < 0.35 else self.view((self.side, self.side), rng)
        for _ in range(rng.choice([0, 0, 1, 2]) if self.outlined.photos else 0):
            cutout = self.cutout(self.outlined, rng)
            at = Placement(rng.uniform(0.15, 0.85, 2) * self.side, self.zoom(cutout.source, rng), rng.uniform(0, 6.3))
            paste(image, animals, cutout, at, None, self.scene.tinted, rng)
        if rng.random() < self.overlaps:
            self.cover_some(image, animals, rng)
        elif rng.random() < MIXUP_SHARE:
            other, more = self.view((self.side, self.side), rng)
            image, animals = cv2.addWeighted(image, 0.5, other, 0.5, 0), animals + more
        return self.scene.recolour(image, rng), animals

    def pixels(self, photo: Photo) -> np.ndarray:
        if photo.path in self.decoded:
            return self.decoded[photo.path]
        image = photo.pixels()
        if image.nbytes < self.room:
            self.decoded[photo.path], self.room = image, self.room - image.nbytes
        return image

    def cutout(self, pool: Pool, rng: np.random.Generator) -> Cutout:
        photo, animal = pool.draw(rng)
        return Cutout(self.pixels(photo), animal)

    def cover_some(self, image: np.ndarray, animals: list[Animal], rng: np.random.Generator) -> None:
        """Only an animal whose body can be told from its labels is covered, so that the hidden share is known."""
        pools = [pool for pool in (self.outlined, self.round) if pool.photos]
        clear = [animal for animal in animals if not animal.hidden]
        traced = [animal for animal in clear if animal.trunk is not None]
        rounded = [animal for animal in clear if animal.kind not in self.long_kinds]
        for group, most in ((traced, 2), (rounded, 2 - bool(self.long_kinds))):
            for index in rng.permutation(len(group))[: most if pools else 0]:
                cutout, under = self.cutout(pools[rng.integers(len(pools))], rng), group[index]
                paste(image, animals, cutout, across(under, cutout.animal, rng), under, self.scene.tinted, rng)

    def zoom(self, image: np.ndarray, rng: np.random.Generator) -> float:
        return fit_scale(image, self.input_size) * float(np.exp(rng.triangular(*self.scene.zoom)))

    def subject(self, rng: np.random.Generator) -> tuple[Photo, Animal | None]:
        draw = rng.random()
        pool = self.traced if draw < 0.25 else self.wanted if draw < 0.7 else self.decoys
        if draw < 0.78 and pool.photos:
            return pool.draw(rng)
        return self.photos[rng.integers(len(self.photos))], None

    def view(self, size: tuple[int, int], rng: np.random.Generator) -> Sample:
        photo, subject = self.subject(rng)
        image = self.pixels(photo)
        outlined = subject is not None and subject.outline is not None
        angle = (
            rng.uniform(0, 2 * np.pi) if outlined and rng.random() < 0.5 else rng.choice([0, 0, 0, 1, 2, 3]) * np.pi / 2
        )
        aspect = np.exp(rng.uniform(-0.12, 0.18))
        linear = rotation(angle) @ np.diag([aspect * rng.choice([-1, 1]), 1 / aspect]) * self.zoom(image, rng)
        extent = np.array(image.shape[1::-1])
        aim = rng.uniform(0, 1, 2) * extent if subject is None else (subject.box[:2] + subject.box[2:]) / 2
        inverse = np.linalg.inv(linear)
        centre = aim + inverse @ (rng.uniform(-0.3, 0.3, 2) * size)
        # Stay mostly on the photo; a little padding is what letterboxing shows.
        reach = np.minimum(np.abs(inverse) @ size * rng.uniform(0.36, 0.52), extent / 2)
        centre = np.clip(centre, reach, extent - reach)
        return warp(image, photo.animals, linear, np.array(size) / 2 - linear @ centre, size)

    def mosaic(self, rng: np.random.Generator) -> Sample:
        image, animals = np.empty((self.side, self.side, 3), np.uint8), []
        x, y = (int(cut) for cut in rng.uniform(0.35, 0.65, 2) * self.side)
        for left, right in ((0, x), (x, self.side)):
            for top, bottom in ((0, y), (y, self.side)):
                tile, found = self.view((right - left, bottom - top), rng)
                # Match the first tile's water, or the seams would swamp the local contrast.
                if (left or top) and self.scene.tinted:
                    tint = (np.array(cv2.mean(image[:y, :x])[:3]) + 8) / (np.array(cv2.mean(tile)[:3]) + 8)
                    tile = cv2.transform(tile, np.diag(tint))
                image[top:bottom, left:right] = tile
                for animal in found:
                    animal.box += [left, top, left, top]
                    if animal.trunk is not None:
                        animal.trunk += [left, top]
                animals += found
        return image, animals
