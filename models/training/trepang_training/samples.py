"""Augmented training crops. Each depends only on the seed and its index, so a resumed run continues exactly."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from torch.utils.data import Dataset

from .geometry import fit_scale, rotation, shared_area, warp
from .labels import Animal, Labelled, Photo
from .paste import Cutout, Placement, across, paste
from .pools import Decoded, Pool, Wardrobe
from .scenes import Scene, other_camera
from .staging import stage
from .targets import Sample

MIXUP_SHARE = 0.08


def is_round_and_alone(animal: Animal, photo: Photo) -> bool:
    width, height = animal.box[2:] - animal.box[:2]
    alone = all(other is animal or not shared_area(other.box, animal.box) for other in photo.animals)
    return bool(alone and animal.box.min() > 1 and 30 < max(width, height) < 1.2 * min(width, height))


@dataclass(frozen=True)
class Mix:
    """What share of the crops is altered, and how."""

    # Animals are pasted over others.
    overlaps: float = 0.0
    # Made-up animals and clutter are laid on the bed.
    made_up: float = 0.0


class Crops(Dataset[Sample]):
    """Square crops at around the scale at which `input_size` shows a photo.

    Most are aimed at an animal of a class with trunks: on a CPU, pixels of bare seabed are the main cost.
    """

    def __init__(
        self,
        data: Labelled,
        close_ups: list[Photo],
        scene: Scene,
        input_size: tuple[int, int],
        side: int,
        mix: Mix,
        seed: int,
    ) -> None:
        self.photos, self.classes = data.photos, data.classes
        self.scene, self.input_size, self.side = scene, input_size, side
        self.mix, self.seed = mix, seed
        self.pixels = Decoded()
        self.wardrobe = Wardrobe(data.photos + close_ups)
        self.empty = [photo for photo in data.photos if not photo.animals]
        self.decoys_on_empty = Pool(self.empty, lambda photo: photo.decoys)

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
        return self.made_up(rng) if rng.random() < self.mix.made_up else self.photographed(rng)

    def made_up(self, rng: np.random.Generator) -> Sample:
        sample = self.view(*self.bed(rng), (self.side, self.side), rng)
        stage(sample.image, sample.animals, self.classes[0], self.wardrobe, rng)
        return sample._replace(image=other_camera(self.scene.recolour(sample.image, rng), rng))

    def photographed(self, rng: np.random.Generator) -> Sample:
        whole = (self.side, self.side)
        is_mosaic = rng.random() < 0.35
        image, animals, labelled_for = self.mosaic(rng) if is_mosaic else self.view(*self.subject(rng), whole, rng)
        for _ in range(rng.choice([0, 0, 1, 2]) if self.outlined.photos else 0):
            cutout = self.cutout(self.outlined, rng)
            at = Placement(rng.uniform(0.15, 0.85, 2) * self.side, self.zoom(cutout.source, rng), rng.uniform(0, 6.3))
            paste(image, animals, cutout, at, None, self.scene.tinted, rng)
        if rng.random() < self.mix.overlaps:
            self.cover_some(image, animals, rng)
        elif rng.random() < MIXUP_SHARE:
            other = self.view(*self.subject(rng), whole, rng)
            image, animals = cv2.addWeighted(image, 0.5, other.image, 0.5, 0), animals + other.animals
            labelled_for &= other.labelled_for
        return Sample(self.scene.recolour(image, rng), animals, labelled_for)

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

    def bed(self, rng: np.random.Generator) -> tuple[Photo, Animal | None]:
        """Mostly a photo with no animals, and often a place in it that has fooled a network."""
        draw = rng.random()
        if draw < 0.4 and self.decoys_on_empty.photos:
            return self.decoys_on_empty.draw(rng)
        photos = self.empty if draw < 0.85 and self.empty else self.photos
        return photos[rng.integers(len(photos))], None

    def view(self, photo: Photo, subject: Animal | None, size: tuple[int, int], rng: np.random.Generator) -> Sample:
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
        seen, animals = warp(image, photo.animals, linear, np.array(size) / 2 - linear @ centre, size)
        return Sample(seen, animals, frozenset(photo.labelled_for))

    def mosaic(self, rng: np.random.Generator) -> Sample:
        image, animals = np.empty((self.side, self.side, 3), np.uint8), []
        labelled_for = frozenset(self.classes)
        x, y = (int(cut) for cut in rng.uniform(0.35, 0.65, 2) * self.side)
        for left, right in ((0, x), (x, self.side)):
            for top, bottom in ((0, y), (y, self.side)):
                tile, found, tile_labelled_for = self.view(*self.subject(rng), (right - left, bottom - top), rng)
                labelled_for &= tile_labelled_for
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
        return Sample(image, animals, labelled_for)
