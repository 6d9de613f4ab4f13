"""Reads COCO, VGG Image Annotator and Ultralytics data sets into one form. (0, 0) is the image's corner."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from PIL import Image, ImageOps

from .bezier import CONTROL_POINTS

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"}
VIA_CLASS_ATTRIBUTES = ("class", "label", "species", "type", "name")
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


def read_sets(paths: list[Path], split: str) -> Labelled:
    """Joins sets, matching classes by name. `split` chooses within an Ultralytics set."""
    joined = Labelled([], [])
    for path in paths:
        try:
            part = read_json(path) if path.suffix.lower() == ".json" else read_ultralytics(path, split)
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


def trunk_from(keypoints: list[float]) -> np.ndarray | None:
    """Five control points, with or without visibility. A trunk with an unlabelled point is no trunk."""
    if not any(keypoints):
        return None
    if len(keypoints) not in (2 * CONTROL_POINTS, 3 * CONTROL_POINTS):
        raise ValueError(f"a trunk is {CONTROL_POINTS} keypoints, but an animal has {len(keypoints)} keypoint values")
    points = np.array(keypoints, np.float32).reshape(CONTROL_POINTS, -1)
    return points[:, :2] if (points[:, 2:] > 0).all() else None


def read_json(path: Path) -> Labelled:
    document = json.loads(path.read_bytes())
    is_coco = not {"images", "annotations", "categories"}.isdisjoint(document)
    labelled = (read_coco if is_coco else read_via)(document, path.parent)
    for photo in labelled.photos:
        if not photo.path.is_file():
            raise ValueError(f"{photo.path} is missing; each file name must be relative to the JSON file")
    return labelled


def read_via(document: dict[str, Any], folder: Path) -> Labelled:
    """A saved project or its exported annotations. VIA 1 keeps regions in an object, and VIA 2 in a list."""
    photos = []
    for entry in document.get("_via_img_metadata", document).values():
        regions = entry["regions"].values() if isinstance(entry["regions"], dict) else entry["regions"]
        animals = [Animal(via_class(r.get("region_attributes", {})), via_box(r["shape_attributes"])) for r in regions]
        photos.append(Photo(folder / entry["filename"], animals))
    return Labelled(list(dict.fromkeys(animal.kind for photo in photos for animal in photo.animals)), photos)


def via_class(attributes: dict[str, Any]) -> str:
    """Attributes have whatever names the labeller chose. O2RNet's own apples have none."""
    texts = {name.lower(): text.strip() for name, text in attributes.items() if isinstance(text, str) and text.strip()}
    named = [texts[name] for name in VIA_CLASS_ATTRIBUTES if name in texts] or list(texts.values())
    if len(named) > 1 and texts.keys().isdisjoint(VIA_CLASS_ATTRIBUTES):
        raise ValueError(f"any of {list(attributes)} could be a region's class; call that attribute `class`")
    return named[0] if named else "object"


def via_box(shape: dict[str, Any]) -> np.ndarray:
    match shape["name"]:
        case "rect":
            corners = np.cumsum([[shape["x"], shape["y"]], [shape["width"], shape["height"]]], 0)
        case "polygon" | "polyline":
            corners = np.c_[shape["all_points_x"], shape["all_points_y"]]
        case "circle" | "ellipse":
            radii, turn = [shape.get("r") or shape[key] for key in ("rx", "ry")], shape.get("theta", 0)
            half = np.linalg.norm(
                np.array([[np.cos(turn), np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * radii, axis=1
            )
            corners = np.outer([-1, 1], half) + np.array([shape["cx"], shape["cy"]])
        case other:
            raise ValueError(f"a region is a {other}, which has no box")
    return np.r_[corners.min(0), corners.max(0)].astype(np.float32)


def read_coco(coco: dict[str, Any], folder: Path) -> Labelled:
    classes = {category["id"]: category["name"] for category in coco["categories"]}
    photos = {image["id"]: Photo(folder / image["file_name"], []) for image in coco["images"]}
    identities: dict[int, int] = defaultdict(new_identity)
    for label in coco["annotations"]:
        if label.get("iscrowd"):
            continue
        x, y, width, height = label["bbox"]
        polygons = label.get("segmentation")
        one_polygon = isinstance(polygons, list) and len(polygons) == 1 and len(polygons[0]) >= 6
        animal = Animal(
            classes[label["category_id"]],
            np.array([x, y, x + width, y + height], np.float32),
            trunk_from(label.get("keypoints", [])),
            label.get("breadth") or None,
            np.array(polygons, np.float32).reshape(-1, 2) if one_polygon else None,
            label.get("hidden"),
            None if label.get("covered_by") is None else identities[label["covered_by"]],
            identities[label["id"]] if "id" in label else new_identity(),
        )
        photos[label["image_id"]].animals.append(animal)
    return Labelled(list(classes.values()), list(photos.values()))


def read_ultralytics(path: Path, split: str) -> Labelled:
    description: dict[str, Any] = yaml.safe_load(path.read_bytes())
    names = description["names"]
    classes = dict(enumerate(names)) if isinstance(names, list) else names
    root = path.parent / description.get("path", "")
    entries = description[split]
    images: list[Path] = []
    for entry in entries if isinstance(entries, list) else [entries]:
        if (root / entry).is_dir():
            images += sorted(file for file in (root / entry).rglob("*") if file.suffix.lower() in IMAGE_SUFFIXES)
        else:
            images += [root / line for line in (root / entry).read_text("utf-8-sig").splitlines() if line.strip()]
    return Labelled(list(classes.values()), [Photo(image, read_text_labels(image, classes)) for image in images])


def picture_size(path: Path) -> tuple[int, int]:
    with Image.open(path) as opened:
        return ImageOps.exif_transpose(opened).size


def read_text_labels(image: Path, classes: dict[int, str]) -> list[Animal]:
    """The labels lie under `labels` where the image lies under `images`. No file means no animals."""
    labels = Path("/labels/".join(image.absolute().as_posix().rsplit("/images/", 1))).with_suffix(".txt")
    if not labels.exists():
        return []
    size = np.array(picture_size(image), np.float32)
    animals = []
    for number, line in enumerate(labels.read_text("utf-8-sig").splitlines(), 1):
        if not line.strip():
            continue
        try:
            kind, x, y, width, height, *keypoints = map(float, line.split())
            if kind not in classes:
                raise ValueError(f"class {kind:g} is not among the names")
            if not all(0 <= share <= 1.5 for share in (x, y, width, height)):
                raise ValueError("a box is in shares of the picture, from 0 to 1")
            trunk = trunk_from(keypoints)
        except ValueError as error:
            raise ValueError(f"{labels}, line {number}: {error}") from error
        box = np.array([[x - width / 2, y - height / 2], [x + width / 2, y + height / 2]], np.float32) * size
        animals.append(Animal(classes[int(kind)], box.ravel(), None if trunk is None else trunk * size))
    return animals
