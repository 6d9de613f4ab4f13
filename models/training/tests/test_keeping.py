from pathlib import Path

from test_commands import run_training
from trepang_training.cli import main

SHIPPED = Path(__file__).parents[2] / "tisc.pt"


def test_no_command_destroys_what_is_at_its_output(worms, tmp_path):
    for name in ("weights.pt", "model.onnx", "mined.json"):
        (tmp_path / name).write_text(f"my own {name}")
    run_training(worms / "coco.json", tmp_path, "--size", "n", "--steps", 1)
    for _ in range(2):
        main(["export", str(tmp_path / "weights.pt"), str(tmp_path / "model.onnx")])
    mined = str(tmp_path / "mined.json")
    main(["mine", str(worms / "coco.json"), "--checkpoint", str(SHIPPED), "--out", mined, "--no-teacher"])
    kept = {path.name: path.read_text() for path in tmp_path.glob("*.earlier-*")}
    assert kept == {
        "weights.earlier-1.pt": "my own weights.pt",
        "model.earlier-1.onnx": "my own model.onnx",
        "mined.earlier-1.json": "my own mined.json",
    }
