"""Reads COCO's JSON."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from .keypoints import are_landmarks, fits_a_trunk, trunk_from, warn_of_others
from .photos import Animal, Labelled, Photo, new_identity
from .search import locate

Record = dict[str, Any]
LEAST_OUTLINE_VALUES = 6


def read_coco(coco: Record, path: Path) -> Labelled:
    categories = {key(category["id"]): category for category in without_umbrella(coco)}
    pictures = locate([image["file_name"] for image in coco["images"]], [path.parent], path)
    photos = {key(image["id"]): Photo(picture, []) for image, picture in zip(coco["images"], pictures, strict=True)}
    identities: dict[str, int] = defaultdict(new_identity)
    other_keypoints = set()
    for number, label in enumerate(coco["annotations"], 1):
        if label.get("iscrowd"):
            continue
        try:
            category = look_up(categories, "category", label["category_id"])
            animal = Animal(category["name"], box_of(label), outline=outline_of(label), hidden=label.get("hidden"))
            if description := describe_other_keypoints(label, category):
                other_keypoints.add(description)
            else:
                animal.trunk = trunk_from(keypoint_values(label))
            look_up(photos, "image", label["image_id"]).animals.append(animal)
        except ValueError as error:
            raise ValueError(f"annotation {number}: {error}") from error
        animal.breadth = label.get("breadth") or None
        if label.get("covered_by") is not None:
            animal.covered_by = identities[key(label["covered_by"])]
        if "id" in label:
            animal.identity = identities[key(label["id"])]
    if other_keypoints:
        warn_of_others(path, "; ".join(sorted(other_keypoints)))
    return Labelled([category["name"] for category in categories.values()], list(photos.values()))


def key(identifier: object) -> str:
    """Tools write the same id as 3, 3.0 or "3", even within one file."""
    return str(identifier).removesuffix(".0") if isinstance(identifier, float) else str(identifier)


def look_up(records: dict[str, Any], kind: str, identifier: object) -> Any:
    if key(identifier) not in records:
        raise ValueError(f"no {kind} has the id {identifier}")
    return records[key(identifier)]


def without_umbrella(coco: Record) -> list[Record]:
    """Roboflow puts first a category with no labels, which only stands over the others."""
    if len(coco["categories"]) < 2:
        return coco["categories"]
    first, *others = coco["categories"]
    stands_over_all = all(other.get("supercategory") == first["name"] for other in others)
    is_used = any(key(label["category_id"]) == key(first["id"]) for label in coco["annotations"])
    return others if first.get("supercategory") == "none" and stands_over_all and not is_used else coco["categories"]


def polygons_of(label: Record) -> list[list[float]]:
    """A mask, which is written as an object, gives none."""
    polygons = label.get("segmentation")
    return [polygon for polygon in polygons if isinstance(polygon, list)] if isinstance(polygons, list) else []


def box_of(label: Record) -> np.ndarray:
    if bbox := label.get("bbox"):
        if len(bbox) != 4:
            raise ValueError("its bbox must be four numbers, with decimal points: x, y, width and height")
        x, y, width, height = map(float, bbox)
        return np.array([x, y, x + width, y + height], np.float32)
    corners = np.array([value for polygon in polygons_of(label) for value in polygon], np.float32).reshape(-1, 2)
    if not len(corners):
        raise ValueError("it has neither a bbox nor an outline")
    return np.r_[corners.min(0), corners.max(0)]


def outline_of(label: Record) -> np.ndarray | None:
    match polygons_of(label):
        case [polygon] if len(polygon) >= LEAST_OUTLINE_VALUES:
            return np.array(polygon, np.float32).reshape(-1, 2)
    return None


def keypoint_values(label: Record) -> list[float]:
    """They may be one flat list, or a row for each point."""
    return np.array(label.get("keypoints") or [], float).ravel().tolist()


def describe_other_keypoints(label: Record, category: Record) -> str | None:
    """`None` if the label has a trunk, or no keypoints."""
    # kwcoco, and so VIAME, writes an object for each point.
    if named := [point for point in label.get("keypoints") or [] if isinstance(point, dict)]:
        return ", ".join(point.get("keypoint_category") or "unnamed" for point in named)
    values = keypoint_values(label)
    names = [name for name in category.get("keypoints") or [] if isinstance(name, str)]
    if not any(values) or (fits_a_trunk(len(values)) and not are_landmarks(names)):
        return None
    return ", ".join(names) or f"{len(values)} values"
