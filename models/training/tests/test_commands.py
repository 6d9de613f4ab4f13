import json
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from trepang_training import checkpoint, train
from trepang_training.cli import main
from trepang_training.equalise import equalise


def run_training(data, out, *more):
    small = [
        "--input",
        "128x96",
        "--crop",
        "96",
        "--batch",
        "8",
        "--workers",
        "0",
        "--no-pretrained",
        "--device",
        "cpu",
    ]
    main(["train", str(data), "--out", str(out), *small, *map(str, more)])


def test_training_learns_and_exports_a_fixed_graph(worms, tmp_path):
    run_training(worms / "coco.json", tmp_path, "--val", worms / "data.yaml", "--steps", 250, "--rate", 3e-3)
    scores = json.loads((tmp_path / "validation.jsonl").read_text())
    assert scores["ap50"] > 0.6 and scores["trunk_error"] < 0.25
    main(["export", str(tmp_path / "weights.pt"), str(tmp_path / "model.onnx")])
    model = onnx.load(tmp_path / "model.onnx")
    shapes = [
        [side.dim_value for side in v.type.tensor_type.shape.dim] for v in (*model.graph.input, *model.graph.output)
    ]
    assert shapes == [[1, 3, 96, 128], [1, 20, 252], [1, 1, 252]]
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert metadata["names"] == "{0: 'sea_cucumber'}"
    assert float(metadata["trunk_error"]) == pytest.approx(scores["trunk_error"], abs=1e-4)


def test_an_interrupted_run_resumes_to_the_same_weights(worms, tmp_path, monkeypatch):
    def run(name):
        run_training(worms / "data.yaml", tmp_path / name, "--size", "n", "--steps", 4)
        return checkpoint.load(tmp_path / name / "last.pt")["averaged"]

    def save_then_stop(*arguments, save=checkpoint.save):
        save(*arguments)
        raise KeyboardInterrupt

    straight = run("straight")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(train, "CHECKPOINT_EVERY", 2)
        patch.setattr(checkpoint, "save", save_then_stop)
        run("resumed")
    resumed = run("resumed")
    assert all(torch.equal(straight[name], resumed[name]) for name in straight)
    main(["export", str(tmp_path / "resumed/last.pt"), str(tmp_path / "paper.onnx")])
    with pytest.raises(SystemExit, match="choose another --out"):
        run_training(worms / "data.yaml", tmp_path / "resumed")


def test_the_shipped_weights_can_be_fine_tuned_for_other_classes(worms, tmp_path):
    shipped = Path(__file__).parents[2] / "tisc.pt"
    run_training(worms / "data.yaml", tmp_path, "--start-from", shipped, "--steps", 1, "--rate", 1e-6)
    before, after = (checkpoint.load(path)["averaged"] for path in (shipped, tmp_path / "weights.pt"))
    assert torch.allclose(before["neck.pool.enter.0.weight"].float(), after["neck.pool.enter.0.weight"], atol=1e-4)
    assert (len(before["head.classify.0.1.bias"]), len(after["head.classify.0.1.bias"])) == (3, 1)


def test_equalising_changes_nothing_and_int8_little(worms, tmp_path):
    export = ["export", str(Path(__file__).parents[2] / "tisc.pt"), "--input", "128x96"]
    main([*export, str(tmp_path / "float.onnx")])
    main([*export, str(tmp_path / "int8.onnx"), "--int8", str(worms / "coco.json")])
    picture = np.float32(cv2.imread(str(worms / "images/train/01.png")).transpose(2, 0, 1)[None] / 255)
    models = [onnx.load(tmp_path / f"{name}.onnx") for name in ("float", "float", "int8")]
    equalise(models[1], [picture])
    plain, even, int8 = (
        onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"images": picture})[0][0, :4]
        for model in models
    )
    assert models[0] != models[1] and np.abs(even - plain).max() < 0.05
    assert 0 < np.median(np.abs(int8 - plain)) < 2 and models[2].ByteSize() < 0.6 * models[0].ByteSize()
    assert all(entry in models[2].metadata_props for entry in models[0].metadata_props)
