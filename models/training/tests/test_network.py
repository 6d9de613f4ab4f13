import math

import pytest
import torch
from trepang_training.head import decode_trunks
from trepang_training.layers import FReLU, MultiScaleAttention
from trepang_training.loss import curve_losses, losses, wing
from trepang_training.networks import build, weighted_losses
from trepang_training.targets import Targets
from trepang_training.tisc import PARTS, Decoded, TiscNet

PAPER_MILLIONS = {"n": 3.1, "s": 11.4, "m": 26.4, "l": 44.5, "x": 69.5, "x-p6": 99.1}

LABELLED = torch.ones(2, 1, dtype=torch.bool)


@pytest.mark.parametrize("size", PAPER_MILLIONS)
def test_each_size_is_as_the_paper_gives_it(size):
    with torch.device("meta"):
        network = TiscNet(size, 1)
        rows, _ = Decoded(network).eval()(torch.empty(1, 3, 640, 640))
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(PAPER_MILLIONS[size], rel=0.025)
    assert rows.shape == (1, 20, 8500 if size == "x-p6" else 8400)
    kinds = [type(module) for module in network.modules()]
    assert FReLU in kinds and torch.nn.ReLU not in kinds
    assert kinds.count(MultiScaleAttention) == (4 if size == "x-p6" else 3)


@pytest.mark.parametrize("size", ["mobile", "n"])
@pytest.mark.parametrize("part", [*PARTS, "endpoints"])
def test_an_ablation_leaves_out_its_part_and_nothing_else(size, part):
    network = build({"size": size, "classes": ["sea_cucumber"], "without": [part]})
    box, index, known = torch.tensor([[10.0, 12, 50, 40]]), torch.zeros(1, dtype=torch.long), torch.ones(1)
    trunk = torch.linspace(15, 38, 5)[None, :, None].expand(1, 5, 2)
    targets = Targets(index, index, box, trunk, known, known, index, LABELLED)
    terms = weighted_losses(network, torch.rand(2, 3, 64, 64), targets, 0.1 * (part != "endpoints"))
    sum(terms.values()).backward()
    kinds = [type(module) for module in network.modules()]
    present = [FReLU in kinds, MultiScaleAttention in kinds, bool(terms["endpoints"] > 0)]
    assert present == [other != part for other in (*PARTS, "endpoints")]


def test_wing_loss_follows_its_formula_and_joins_up():
    values = wing(torch.tensor([2.0, 9.9999, 10.0, 15.0]))
    assert values.tolist() == pytest.approx([10 * math.log(2), *[10 * math.log(6)] * 2, 10 * math.log(6) + 5], abs=1e-3)


def test_curve_losses_ignore_direction_and_grow_with_distance():
    trunk, diagonal = torch.rand(4, 5, 2, generator=torch.Generator().manual_seed(0)) * 100, torch.full((4,), 100.0)
    assert all(term.max() < 0.2 for term in curve_losses(trunk.flip(1), trunk, diagonal).values())
    assert curve_losses(trunk + 1, trunk, diagonal)["sampling"].tolist() == pytest.approx([0.2] * 4, abs=1e-4)


def test_a_trunk_keeps_its_length_at_every_heading():
    heading, curve = torch.linspace(0, math.pi, 721), torch.zeros(1, 11, 721)
    curve[0, 6], curve[0, 7] = (2 * heading).cos(), (2 * heading).sin()
    points = decode_trunks(curve, torch.zeros(2, 721), torch.ones(1, 1, 721))[0]
    along = ((points[4] - points[0]) * torch.stack([heading.cos(), heading.sin()])).sum(0)
    assert torch.allclose(along.abs(), torch.tensor(1.1), atol=1e-3)


@pytest.mark.parametrize("animals", [0, 1])
def test_a_box_without_a_trunk_trains_only_the_box(animals):
    torch.manual_seed(0)
    network, index, unknown = TiscNet("n", 1), torch.zeros(animals, dtype=torch.long), torch.full((animals,), torch.nan)
    box = torch.tensor([[10.0, 12, 50, 40]])[:animals]
    terms = losses(
        network(torch.rand(2, 3, 64, 64)),
        Targets(index, index, box, unknown.expand(2, 5, -1).permute(2, 1, 0), unknown, unknown, index - 1, LABELLED),
    )
    sum(terms.values()).backward()
    assert (terms["box"] > 0) == bool(animals) and terms["class"] > 0 and terms["sampling"] == terms["endpoints"] == 0
    assert all(p.grad.isfinite().all() for p in network.parameters() if p.grad is not None)
