"""Reads an Ultralytics set: a `data.yaml`, and a text file of labels for each image."""

import codecs
import logging
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ..bezier import CONTROL_POINTS
from .keypoints import are_landmarks, warn_of_others
from .photos import Animal, Labelled, Photo, picture_size
from .rows import Keypoints, parse_rows
from .search import IMAGE_SUFFIXES, locate, under

NAMES_FOR_VAL = ["val", "valid", "validation"]


def read_ultralytics(path: Path, split: str) -> Labelled:
    document = yaml.safe_load(path.read_bytes())
    if not isinstance(document, dict):
        raise ValueError("expected a .json file, or an Ultralytics data.yaml with `names` and the splits' folders")
    description: dict[str, Any] = {str(key).lower(): value for key, value in document.items() if value}
    names = description["names"]
    numbered = names.items() if isinstance(names, dict) else enumerate(as_list(names))
    classes = {int(number): str(name) for number, name in numbered}
    keypoints = keypoints_of(description, path)
    root = under(path.parent, str(description.get("path", "")))
    images = [image for entry in entries_of(description, split) for image in images_of(path.parent, root, entry)]
    photos = [Photo(image, read_text_labels(image, classes, keypoints)) for image in images]
    return Labelled(list(classes.values()), photos)


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def read_text(path: Path) -> str:
    """Windows marks the UTF-16 that its tools save."""
    data = path.read_bytes()
    return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")


def keypoints_of(description: dict[str, Any], path: Path) -> Keypoints:
    if "kpt_shape" not in description:
        return Keypoints.UNSTATED
    count, *numbers_each = description["kpt_shape"]
    # `kpt_names` maps each class to its keypoints' names. The last class stands for all.
    names = description.get("kpt_names", [])
    names = [str(name) for name in (list(names.values())[-1] if isinstance(names, dict) else names)]
    if float(count) != CONTROL_POINTS:
        warn_of_others(path, f"{count} for each animal")
    elif are_landmarks(names):
        warn_of_others(path, ", ".join(names))
    else:
        return Keypoints.TRUNK if numbers_each == [2] else Keypoints.TRUNK_WITH_VISIBILITY
    return Keypoints.OTHER


def entries_of(description: dict[str, Any], split: str) -> list[str]:
    for name in [split.lower(), *(NAMES_FOR_VAL if split in NAMES_FOR_VAL else [])]:
        if name in description:
            return [str(entry) for entry in as_list(description[name])]
    raise ValueError(
        f"it has no `{split}`, only {', '.join(description):.200}; add a `{split}` with its images' folder"
    )


def find(home: Path, root: Path, entry: str) -> Path:
    """Roboflow writes `../valid/images` for the folder beside the file, and a path may be that of another machine.

    So the front of a path is dropped until the rest is found.
    """
    stated = under(root, entry)
    if stated.exists():
        return stated
    own_parts = named_parts(under(Path(), entry))
    parts = named_parts(stated)
    for tail in (parts[dropped:] for dropped in range(len(parts))):
        # A bare `images` may hold every split, so it never stands in for `valid/images`.
        if "/".join(tail).lower() == "images" and len(own_parts) > 1:
            continue
        for found in (root.joinpath(*tail), home.joinpath(*tail)):
            if found.exists():
                if tail != own_parts:
                    logging.getLogger(__name__).warning(f"{stated} is not there, so {found} is used")
                return found
    raise ValueError(f"{stated} is not there, nor beside the data.yaml; give its path from that file's folder")


def named_parts(path: Path) -> list[str]:
    return [part for part in path.parts if part not in ("/", "..")]


def images_of(home: Path, root: Path, entry: str) -> list[Path]:
    """A folder with all that lies under it, or a text file that lists images."""
    path = find(home, root, entry)
    if path.is_dir():
        return sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in IMAGE_SUFFIXES)
    return locate([line for line in read_text(path).splitlines() if line.strip()], [root, path.parent, home], path)


def read_text_labels(image: Path, classes: dict[int, str], keypoints: Keypoints) -> list[Animal]:
    """The labels lie under `labels` where the image lies under `images`. No file means no animals."""
    beside = Path("/labels/".join(image.absolute().as_posix().rsplit("/images/", 1)))
    for labels in (beside.with_suffix(".txt"), beside.with_suffix(".TXT")):
        if labels.exists():
            size = np.array(picture_size(image), np.float32)
            try:
                return parse_rows(read_text(labels), classes, keypoints, size)
            except ValueError as error:
                raise ValueError(f"{labels}, {error}") from error
    return []
