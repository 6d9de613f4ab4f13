import json

import cv2
import numpy as np
import pytest
from transformers import Sam2Config, Sam2Model
from trepang_training import label
from trepang_training.bezier import arc_length
from trepang_training.cli import main
from trepang_training.labels import read_sets
from trepang_training.midline import trunk_of
from trepang_training.outline import Body


@pytest.mark.parametrize("turn", [0.01, 1.5, 3.0, 4.0])
def test_a_tube_gives_its_length_and_breadth_however_it_curls_and_lies(turn):
    rng = np.random.default_rng(0)
    for breadth in (20, 28, 36):
        angles = rng.uniform(0, 7) + np.linspace(0, turn, 60)
        spine = np.c_[np.cos(angles), np.sin(angles)] * (140 - breadth) / turn
        mask = np.zeros((192, 192), np.uint8)
        cv2.polylines(mask, [np.int32(np.rint(spine - spine.mean(0) + 96))], False, 1, breadth)
        trunk, found = trunk_of(mask)
        assert arc_length(trunk) == pytest.approx(141, rel=0.05) and found == pytest.approx(breadth + 1, rel=0.1)


class Threshold:
    """Outlines a bright worm, in place of SAM's 150 MB."""

    calls = 0

    def __init__(self, *_):
        pass

    def body(self, image, _box):
        Threshold.calls += 1
        return Body(np.uint8(image[..., 0] > 99), np.zeros(2), 1.0, 0.9)


def test_boxes_get_trunks_and_a_sheet_and_a_second_run_only_rejects(worms, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(label, "Outliner", Threshold)
    command = ["label", str(worms / "coco.json"), "--out", str(tmp_path)]
    main(command)
    assert "4 model-labelled" in capsys.readouterr().out and cv2.imread(str(tmp_path / "sheet-001.jpg")) is not None
    before, after = (read_sets([path], "train").photos for path in (worms / "coco.json", tmp_path / "labels.json"))
    for (old,), (new,) in zip(*([photo.animals for photo in photos] for photos in (before, after)), strict=True):
        assert np.allclose(old.box, new.box, atol=0.02)
        if old.trunk is None:
            assert arc_length(new.trunk) == pytest.approx(60, abs=3) and new.breadth == pytest.approx(11, abs=2)
        else:
            assert np.allclose(old.trunk, new.trunk, atol=0.01)

    with (tmp_path / "outlines.jsonl").open("a") as killed:
        killed.write('["half a li')
    main([*command, "--reject", "4", "10"])
    annotations = json.loads((tmp_path / "labels.json").read_text())["annotations"]
    assert [entry["id"] for entry in annotations if entry.get("model_labelled")] == [1, 7] and Threshold.calls == 4
    with pytest.raises(SystemExit, match="has the number 2"):
        main([*command, "--reject", "2"])
    with pytest.raises(SystemExit, match="write over the boxes"):
        main(["label", str(tmp_path / "labels.json"), "--out", str(tmp_path)])


def test_an_untrained_sam_runs_and_none_of_its_outlines_is_kept(worms, tmp_path, capsys):
    Sam2Model(Sam2Config()).save_pretrained(tmp_path / "sam")
    main(["label", str(worms / "data.yaml"), "--out", str(tmp_path), "--sam", str(tmp_path / "sam"), "--device", "cpu"])
    assert capsys.readouterr().out.startswith("4 unsure\n")
