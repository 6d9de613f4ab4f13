"""Reads the JSON of the VGG Image Annotator."""

from pathlib import Path
from typing import Any

import numpy as np

from .photos import Animal, Labelled, Photo
from .search import locate

VIA_CLASS_ATTRIBUTES = ("class", "label", "species", "type", "name")


def is_via(document: dict[str, Any]) -> bool:
    entries = document.get("_via_img_metadata", document).values()
    return all(isinstance(entry, dict) and "regions" in entry for entry in entries)


def read_via(document: dict[str, Any], path: Path) -> Labelled:
    """A saved project or its exported annotations. VIA 1 keeps regions in an object, and VIA 2 in a list."""
    entries = list(document.get("_via_img_metadata", document).values())
    pictures = locate([entry["filename"] for entry in entries], [path.parent], path)
    photos = []
    for entry, picture in zip(entries, pictures, strict=True):
        regions = entry["regions"].values() if isinstance(entry["regions"], dict) else entry["regions"]
        animals = [Animal(via_class(r.get("region_attributes", {})), via_box(r["shape_attributes"])) for r in regions]
        photos.append(Photo(picture, animals))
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
