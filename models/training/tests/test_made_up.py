import numpy as np
import torch
from trepang_training.bezier import arc_length, basis
from trepang_training.bodies import lay_body
from trepang_training.labels import read_sets
from trepang_training.loss import losses
from trepang_training.pools import Wardrobe
from trepang_training.targets import Sample, collate
from trepang_training.tisc import TiscNet


def test_a_made_up_body_lies_where_its_label_says(worms, monkeypatch):
    laid = []
    monkeypatch.setattr("trepang_training.bodies.set_down", lambda _, thing, __: not laid.append(thing))
    wardrobe = Wardrobe(read_sets([worms / "coco.json"], "train").photos)
    for seed in range(60):
        rng, canvas = np.random.default_rng(seed), np.zeros((300, 300, 3), np.uint8)
        length = rng.uniform(50, 180)
        animal = lay_body(canvas, [], "sea_cucumber", wardrobe.draw(rng), np.full(2, 150.0), length, rng)
        x, y = np.int32((basis() @ animal.trunk)[3:-3] - laid[-1].corner).T
        assert laid[-1].mask[y, x].min() > 0.5, seed
        body = np.argwhere(laid[-1].mask > 0.5)[:, ::-1] + laid[-1].corner
        assert np.abs(np.r_[body.min(0), body.max(0) + 1] - animal.box).max() < 3 + 0.03 * length, seed
        assert 0.97 < arc_length(animal.trunk) / length < 1.25, seed


def test_a_class_that_a_set_never_labelled_is_not_taught_as_absent():
    torch.manual_seed(0)
    classes, network = ["sea_cucumber", "urchin"], TiscNet("n", 2)
    images, targets = collate([Sample(np.zeros((64, 64, 3), np.uint8), [], frozenset(classes[:1]))] * 2, classes)
    losses(network(images / 255), targets)["class"].backward()
    assert (network.head.classify[0][-1].bias.grad != 0).tolist() == [True, False]
