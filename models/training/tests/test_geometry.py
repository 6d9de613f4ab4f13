"""The networks' inputs, against the numbers that the firmware's copy of their geometry is held to."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from trepang_training import strips
from trepang_training.bezier import SAMPLES, basis, evenly, frame_of
from trepang_training.glimpses import window

FIXTURE = json.loads((Path(__file__).parents[3] / "tests" / "geometry.json").read_text())
REFINER, SECOND_LOOK = FIXTURE["refiner"], FIXTURE["second_look"]
LINE = evenly(basis() @ np.array(REFINER["controls"], float), SAMPLES)
PARALLAX = 0.5


def sampled_coordinates(axis, monkeypatch):
    """For each sample of the strips, this coordinate of the pixel that it was taken from."""
    ramp = np.indices((300, 400), np.float32)[1 - axis]
    pair = SimpleNamespace(eyes=[ramp, ramp], line=LINE, parallax=PARALLAX, breadth=30.0, mask=ramp)
    monkeypatch.setattr(strips, "guessed", lambda line, _: line)
    monkeypatch.setattr(strips, "fitted_ridge", lambda *_: np.zeros(SAMPLES))
    never_at_the_edge = SimpleNamespace(random=lambda: 1.0)
    return strips.strips(pair, never_at_the_edge)[0]


def test_the_strips_are_sampled_where_the_firmware_samples_them(monkeypatch):
    xs, ys = (sampled_coordinates(axis, monkeypatch) for axis in (0, 1))
    for sample in REFINER["samples"]:
        place = 0, sample["row"], sample["column"]
        assert [xs[place], ys[place]] == pytest.approx(sample["pixel"], abs=0.1)
    length = np.linalg.norm(np.diff(LINE, axis=0), axis=1).sum()
    assert (xs[0] - xs[1:]).mean((1, 2)) / (length * PARALLAX) == pytest.approx(REFINER["levels"], abs=0.002)


def test_the_refiners_answer_means_what_the_firmware_reads():
    for answer in REFINER["answers"]:
        along, across = answer["place"]
        centres, normals = frame_of(LINE, np.array([along]))
        assert centres[0] + across * normals[0] == pytest.approx(answer["pixel"], abs=0.1)


@pytest.mark.parametrize("case", SECOND_LOOK["windows"])
def test_the_second_look_sees_the_window_that_the_firmware_shows_it(case):
    coordinates = np.indices(SECOND_LOOK["picture"]).T
    shown = window(coordinates, np.array(case["box"]))
    assert [*shown[0, 0], *shown.shape[1::-1]] == case["window"]
