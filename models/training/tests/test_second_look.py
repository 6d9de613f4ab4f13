import json
from pathlib import Path

import numpy as np
import onnxruntime
from test_commands import run_training
from trepang_training.cli import main
from trepang_training.geometry import area, shared_area
from trepang_training.glimpses import glimpse, window
from trepang_training.labels import read_sets

MODELS = Path(__file__).parents[2]


def test_a_window_slides_to_stay_in_the_picture():
    picture = np.arange(200 * 300).reshape(200, 300)
    assert np.array_equal(window(picture, np.array([100, 80, 150, 100])), picture[55:125, 90:160])
    assert np.array_equal(window(picture, np.array([250, 0, 300, 20])), picture[:70, 230:])
    assert np.array_equal(window(picture, np.array([0, 0, 200, 100])), picture[:, :280])


def test_mining_boxes_what_the_labels_leave_out_and_nothing_that_they_hold(worms, tmp_path):
    coco = json.loads((worms / "coco.json").read_text())
    unlabelled = coco["annotations"][6:]
    images = [image | {"file_name": str(worms / image["file_name"])} for image in coco["images"]]
    (tmp_path / "half.json").write_text(json.dumps(coco | {"images": images, "annotations": coco["annotations"][:6]}))
    out = tmp_path / "mined.json"
    main(
        [
            "mine",
            str(tmp_path / "half.json"),
            "--checkpoint",
            str(MODELS / "tisc.pt"),
            "--out",
            str(out),
            "--no-teacher",
        ]
    )
    photos = read_sets([out], "train").photos
    assert [len(photo.animals) for photo in photos] == [1] * 6 + [0] * 6
    for photo in photos[:6]:
        assert all(shared_area(decoy.box, photo.animals[0].box) < 0.2 * area(decoy.box) for decoy in photo.decoys)
    worms_left = [np.r_[label["bbox"][:2], np.add(label["bbox"][:2], label["bbox"][2:])] for label in unlabelled]
    boxed = [
        any(shared_area(decoy.box, worm) > 0.4 * area(worm) for decoy in photo.decoys)
        for photo, worm in zip(photos[6:], worms_left, strict=True)
    ]
    assert sum(boxed) >= 4


def test_a_second_look_learns_and_its_eight_bit_export_tells_worms_from_the_bed(worms, tmp_path):
    run_training(worms / "coco.json", tmp_path, "--size", "second-look", "--steps", 40, "--rate", 3e-3)
    export = ["export", str(tmp_path / "weights.pt"), str(tmp_path / "look.onnx")]
    main([*export, "--half", "--int8", str(worms / "coco.json")])
    assert (tmp_path / "look.onnx").stat().st_size < 0.3 * (tmp_path / "weights.pt").stat().st_size
    session = onnxruntime.InferenceSession(tmp_path / "look.onnx")

    def log_odds(photo, box):
        shown = np.float32(glimpse(photo.pixels(), box).transpose(2, 0, 1)[None] / 255)
        return session.run(None, {"images": shown})[0].item()

    for photo in read_sets([worms / "coco.json"], "train").photos:
        assert log_odds(photo, photo.animals[0].box) > 0 > log_odds(photo, np.array([0, 0, 10, 10]))
