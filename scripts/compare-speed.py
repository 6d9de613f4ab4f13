"""Times Trepang beside what a user would assemble from Ultralytics and OpenCV. `make bench` runs it."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np

TAKES = 24
SHORT_RUN = 1
TRIES = 3
OPTICS = "flat-port:8,8"


def rectifying_maps(calibration: dict[str, Any]) -> list[Any]:
    def lens(side: str) -> tuple[np.ndarray, np.ndarray]:
        (fx, fy), (cx, cy) = calibration[side]["focal_px"], calibration[side]["centre_px"]
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(calibration[side]["distortion"])

    turn, shift = cv2.Rodrigues(np.array(calibration["rotation_rad"]))[0], np.c_[calibration["translation_mm"]]
    pair = cv2.stereoRectify(*lens("left"), *lens("right"), calibration["size"], turn, shift)
    return [
        cv2.initUndistortRectifyMap(*lens(side), pair[eye], pair[2 + eye], calibration["size"], cv2.CV_16SC2)
        for eye, side in enumerate(("left", "right"))
    ]


def peer(frames: Path, model: str, calibration: str | None = None) -> None:
    """Detects in each left eye. With a calibration it also makes the disparity map that lengths would come from."""
    from ultralytics import YOLO

    network, maps = YOLO(model, "pose"), rectifying_maps(json.loads(calibration)) if calibration else None
    matcher = cv2.StereoSGBM.create(0, 256, 7, P1=8 * 49, P2=32 * 49, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)
    for path in sorted(frames.iterdir()):
        eyes = np.hsplit(cv2.imread(str(path)), 2)
        network.predict(eyes[0], verbose=False)
        if maps:
            grey = (cv2.cvtColor(eye, cv2.COLOR_BGR2GRAY) for eye in eyes)
            matcher.compute(*(cv2.remap(eye, *pair, cv2.INTER_LINEAR) for eye, pair in zip(grey, maps, strict=True)))


def untrained_model(folder: Path) -> str:
    """YOLOv8n-pose with five keypoints. It runs as fast as a trained one, and needs no download."""
    import yaml
    from ultralytics import YOLO

    description = YOLO("yolov8n-pose.yaml").model.yaml | {"kpt_shape": [5, 3]}
    (folder / "five-yolov8n-pose.yaml").write_text(yaml.safe_dump(description))
    with contextlib.chdir(folder):
        return str(folder / YOLO("five-yolov8n-pose.yaml").export(format="onnx", imgsz=(384, 640), simplify=False))


def frames_folder(work: Path, count: int) -> str:
    """Side-by-side JPEGs of the dive, played to and fro."""
    folder = work / f"frames-{count}"
    if not folder.exists():
        folder.mkdir()
        for index in range(count):
            (folder / f"{index:05}.jpg").symlink_to(work / f"{abs(index % (2 * TAKES - 2) - TAKES + 1):04}.jpg")
    return str(folder)


def run(command: list[str]) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started = time.perf_counter()
    # A child of this process would start with this process's peak.
    done = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) * 1024 / 1e6


def crate_command(model: str) -> list[str]:
    """Ultralytics' own Rust program, which `make bench` installs beside this Python."""
    import onnxruntime

    library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))
    program = ["env", f"ORT_DYLIB_PATH={library}", str(Path(sys.executable).with_name("ultralytics-inference"))]
    return [*program, "predict", "--model", model, "--save", "false", "--verbose", "false", "--source"]


def compare(trepang: str, model: str | None, work: Path) -> None:
    dive = work / "dive"
    subprocess.run([trepang, "simulate", dive, "--seed", "77", "--frames", str(TAKES)], check=True)
    for left in (dive / "left").iterdir():
        cv2.imwrite(
            str(work / left.name), np.hstack([cv2.imread(str(dive / s / left.name)) for s in ("left", "right")])
        )
    calibration = subprocess.check_output([trepang, "inspect", dive / "SN0.conf", "--json"], text=True)
    model = model or untrained_model(work)
    replay = [trepang, "replay", "--calib", str(dive / "SN0.conf"), "--optics", OPTICS, "--json"]
    ultralytics = [sys.executable, __file__, "--model", model]
    jobs = {
        "trepang replay --occlusion off": ([*replay, "--occlusion", "off"], 600),
        "trepang replay": (replay, 600),
        "trepang detect, with the peer's model": ([trepang, "detect", "--json", "--model", model], 200),
        "The ultralytics-inference crate": (crate_command(model), 200),
        "Ultralytics, detection only": ([*ultralytics, "--peer"], 300),
        "Ultralytics and OpenCV": ([*ultralytics, "--calibration", calibration, "--peer"], 40),
    }
    print(f"{'':40}{'ms a frame':>12}{'peak MB':>10}{'first frame, s':>16}")
    for name, (command, frames) in jobs.items():
        short, long = (min(run([*command, frames_folder(work, n)]) for _ in range(TRIES)) for n in (SHORT_RUN, frames))
        print(f"{name:40}{1e3 * (long[0] - short[0]) / (frames - SHORT_RUN):12.1f}{long[1]:10.0f}{short[0]:16.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trepang", default="trepang", help="the binary")
    parser.add_argument("--model", help="an Ultralytics pose export with five keypoints")
    parser.add_argument("--peer", type=Path, metavar="FRAMES", help="only run the peer, on this folder")
    parser.add_argument("--calibration", help="for --peer: what `trepang inspect --json` prints")
    arguments = parser.parse_args()
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    if arguments.peer:
        peer(arguments.peer, arguments.model, arguments.calibration)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(arguments.trepang, arguments.model, Path(scratch))
