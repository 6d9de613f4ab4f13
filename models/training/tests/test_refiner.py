import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from trepang_training.cli import main
from trepang_training.labels import read_sets
from trepang_training.strips import Strips, collate_strips


def test_the_shipped_refiner_finds_the_tips_of_bodies_that_it_never_saw(worms):
    photos = read_sets([worms / "coco.json"], "train").photos
    for animal in (photo.animals[0] for photo in photos if photo.animals[0].trunk is not None):
        # These trunks end where the worm's round caps begin.
        animal.trunk = animal.trunk[2] + (animal.trunk - animal.trunk[2]) * 1.2
    stacks, truth = collate_strips([Strips(photos, [], 0, 0)[index] for index in range(40)])
    session, whole = onnxruntime.InferenceSession(Path(__file__).parents[2] / "refiner.onnx"), truth.cut == 0
    points = np.concatenate([session.run(None, {"images": stack[None].numpy() / 255})[0] for stack in stacks[whole]])
    true_tips = truth.points[whole].numpy()[:, [0, -1], 0]
    assert np.abs(points[:, [0, -1], 0] - true_tips).mean() < 0.5 * np.abs(true_tips - [0, 1]).mean()


def test_a_refiner_trains_and_exports_and_needs_outlines(worms, tmp_path, monkeypatch):
    monkeypatch.setattr("trepang_training.validate.REFINED_PAIRS", 40)
    options = ["--size", "refiner", "--steps", "80", "--batch", "4", "--rate", "3e-3", "--workers", "0"]
    main(["train", str(worms / "coco.json"), "--val", str(worms / "coco.json"), "--out", str(tmp_path), *options])
    scores = json.loads((tmp_path / "validation.jsonl").read_text())
    assert scores["refined_error"] < 0.8 * scores["given_error"]
    main(["export", str(tmp_path / "weights.pt"), str(tmp_path / "refiner.onnx")])
    session = onnxruntime.InferenceSession(tmp_path / "refiner.onnx")
    shapes = [value.shape for value in (*session.get_inputs(), *session.get_outputs())]
    assert shapes == [[1, 9, 48, 128], [1, 7, 2], [1, 3]]
    with pytest.raises(SystemExit, match="as `label` gives"):
        main(["train", str(worms / "data.yaml"), "--out", str(tmp_path / "boxes"), *options])
