"""Reads COCO, VGG Image Annotator and Ultralytics data sets into one form. (0, 0) is the image's corner."""

import json
from pathlib import Path

import yaml

from .coco import read_coco
from .photos import DECOY, Animal, DataError, Labelled, Photo, new_identity, picture_size
from .ultralytics import read_ultralytics
from .via import is_via, read_via

__all__ = ["DECOY", "Animal", "DataError", "Labelled", "Photo", "new_identity", "picture_size", "read_sets"]

EXPORT_ADVICE = "export the labels as COCO, or as Ultralytics YOLO"


def read_sets(paths: list[Path], split: str) -> Labelled:
    """Joins sets, matching classes by name. `split` chooses within an Ultralytics set."""
    joined = Labelled([], [])
    for path in paths:
        try:
            part = read_set(path, split)
        except KeyError as key:
            raise DataError(f"{path} has no entry {key}") from key
        except (OSError, ValueError, TypeError, AttributeError, yaml.YAMLError) as error:
            raise DataError(f"{path}: {error}") from error
        if not part.photos:
            raise DataError(f"{path} holds no {split} images")
        joined.classes += [name for name in part.classes if name not in (*joined.classes, DECOY)]
        for photo in part.photos:
            photo.labelled_for = tuple(part.classes)
            photo.decoys = [animal for animal in photo.animals if animal.kind == DECOY]
            photo.animals = [animal for animal in photo.animals if animal.kind != DECOY]
        joined.photos += part.photos
    return joined


def read_set(path: Path, split: str) -> Labelled:
    if path.is_dir():
        raise ValueError(
            "expected a .json file or an Ultralytics data.yaml. For folders of `images` and `labels` that have none, "
            f"write a data.yaml beside them with two lines: `{split}: images`, and the classes in order, "
            "as in `names: [sea_cucumber]`"
        )
    labelled = read_json(path) if path.suffix.lower() == ".json" else read_ultralytics(path, split)
    if missing := [photo.path for photo in labelled.photos if not photo.path.is_file()]:
        raise ValueError(f"{len(missing)} of its {len(labelled.photos)} pictures are missing, such as {missing[0]}")
    return labelled


def read_json(path: Path) -> Labelled:
    document = json.loads(path.read_bytes())
    if not isinstance(document, dict):
        raise ValueError(f"it is a list, as Label Studio's own JSON is, and not COCO; {EXPORT_ADVICE}")
    if not {"images", "annotations", "categories"}.isdisjoint(document):
        return read_coco(document, path)
    if is_via(document):
        return read_via(document, path)
    raise ValueError(f"it is not COCO or VIA: its keys are {', '.join(document):.200}; {EXPORT_ADVICE}")
