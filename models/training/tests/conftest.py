import json

import cv2
import numpy as np
import pytest
from trepang_training.bezier import basis

WIDTH, HEIGHT = 128, 96


@pytest.fixture(scope="session")
def worms(tmp_path_factory):
    """One bright worm a picture, labelled both ways. Every third has only a box."""
    root, rng = tmp_path_factory.mktemp("worms"), np.random.default_rng(0)
    for folder in ("images/train", "labels/train"):
        (root / folder).mkdir(parents=True)
    coco = {"categories": [{"id": 7, "name": "sea_cucumber"}], "images": [], "annotations": []}
    for index in range(12):
        angle = rng.uniform(0, np.pi)
        trunk = rng.uniform([45, 38], [83, 58]) + np.outer(np.linspace(-25, 25, 5), [np.cos(angle), np.sin(angle)])
        image = rng.integers(30, 50, (HEIGHT, WIDTH, 3), dtype=np.uint8)
        cv2.polylines(image, [np.int32(np.rint(basis() @ trunk - 0.5))], False, (230, 230, 230), 9)
        name, traced = f"images/train/{index:02}.png", index % 3 > 0
        cv2.imwrite(str(root / name), image)
        corner, size = trunk.min(0) - 6, np.ptp(trunk, axis=0) + 12
        keypoints = np.c_[trunk, np.full(5, 2)] * traced
        outline = cv2.findContours(np.uint8(image[..., 0] > 99), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0] + 0.5
        coco["images"].append({"id": index, "file_name": name})
        label = {"image_id": index, "category_id": 7, "bbox": [*corner, *size], "keypoints": list(keypoints.flat)}
        coco["annotations"].append(label | {"breadth": 9, "segmentation": [list(outline.flat)]})
        numbers = [*(np.r_[corner + size / 2, size] / ([WIDTH, HEIGHT] * 2)), *(keypoints / [WIDTH, HEIGHT, 1]).flat]
        line = " ".join(["0", *map(str, numbers)])
        (root / f"labels/train/{index:02}.txt").write_text(f"\ufeff{line}\r\n\r\n", "utf-8")
    (root / "coco.json").write_text(json.dumps(coco))
    (root / "data.yaml").write_text("train: images/train\nval: images/train\nnames: [sea_cucumber]\n")
    return root
