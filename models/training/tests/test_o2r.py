import json

import numpy as np
import onnx
import pytest
import torch
from test_commands import run_training
from torchvision.ops import roi_align
from trepang_training.branches import expansions
from trepang_training.cli import main
from trepang_training.labels import Animal, read_sets
from trepang_training.o2r import BothBranches, O2RNet
from trepang_training.o2r_loss import balanced, o2r_losses
from trepang_training.paste import body_points
from trepang_training.regions import Anchored, pool, propose
from trepang_training.samples import Crops, Mix
from trepang_training.scenes import SCENES
from trepang_training.targets import Sample, collate


@pytest.mark.parametrize(("depth", "millions"), [(18, 11.2), (50, 23.5), (101, 42.5)])
def test_each_resnet_builds_and_gives_both_branches(depth, millions):
    with torch.device("meta"):
        network = O2RNet(f"o2r-resnet{depth}", 2, expansion=2)
        occluders, occludees = BothBranches(network, 20).eval()(torch.empty(1, 3, 128, 160))
    assert sum(p.numel() for p in network.backbone.parameters()) / 1e6 == pytest.approx(millions, abs=0.1)
    assert (occluders.shape, occludees.shape) == ((1, 20, 7), (1, 20, 6))


def test_pooling_is_roi_align_for_boxes_whose_cells_are_small():
    features = torch.rand(1, 4, 16, 20, generator=torch.Generator().manual_seed(0))
    boxes = torch.tensor([[30.0, 28, 70, 61], [81, 40, 120, 86]])
    expanded = pool(features, boxes[None], 6, 2)
    assert torch.allclose(expanded[..., 2:-2, 2:-2], roi_align(features, [boxes], 6, 1 / 8, 1, True), atol=1e-5)
    up_and_right = expansions(boxes, 1)[:, 2]
    assert torch.allclose(expanded[..., :6, 4:], roi_align(features, [up_and_right], 6, 1 / 8, 1, True), atol=1e-5)


def test_a_repeated_proposal_gives_way_and_the_count_stays_fixed():
    boxes = torch.tensor([[[0.0, 0, 50, 50], [1, 0, 51, 50], [30, 0, 80, 50]]])
    scores, kept = propose(Anchored(None, torch.tensor([[0.9, 0.8, 0.7]]), boxes, None), 3)
    assert scores[0].tolist() == pytest.approx([0.9, 0.7, 0]) and kept[0, 1, 0] == 30


def test_half_of_the_sample_is_occlusion_cases():
    occluding = torch.arange(40) % 8 == 0
    assert occluding[balanced(occluding)].tolist() == [True] * 5 + [False] * 5


def test_the_hidden_share_is_the_part_of_the_trunk_that_a_paste_changed(worms):
    crops = Crops(read_sets([worms / "coco.json"], "train"), [], SCENES["seabed"], (128, 96), 160, Mix(1), seed=0)
    covered = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        animals = crops.view(*crops.subject(rng), (160, 160), rng)[1][:1]
        blank = np.full((160, 160, 3), 40, np.uint8)
        crops.cover_some(blank, animals, rng)
        if len(animals) == 2:
            x, y = np.int32(np.rint(body_points(animals[0]))).clip(0, 159).T
            assert (blank[y, x, 0] > 120).mean() == pytest.approx(animals[0].hidden, abs=0.12)
            targets = collate([Sample(blank, some, frozenset()) for some in ([], animals)], ["sea_cucumber"])[1]
            assert targets.cover.tolist() == [1 if animals[0].hidden >= 0.12 else -1, -1]
            covered += animals[0].hidden >= 0.12
    assert covered > 10


def test_of_two_overlapping_boxes_the_smaller_is_behind_and_trains_the_occludee_branch():
    torch.manual_seed(0)
    pair = [Animal("apple", np.float32(box)) for box in ([10, 10, 50, 50], [30, 12, 62, 46], [70, 70, 90, 90])]
    images, targets = collate([Sample(np.zeros((96, 96, 3), np.uint8), pair, frozenset())] * 2, ["apple"])
    assert targets.cover.tolist() == [-1, 0, -1, -1, 3, -1] and targets.hidden.isnan().tolist()[:3] == [
        True,
        True,
        False,
    ]
    terms = [o2r_losses(O2RNet("o2r-mobile", 1, occludee_weight=weight), images / 255, targets) for weight in (0.25, 0)]
    assert terms[0]["occludee"] > 0 and set(terms[1]) == {"proposals", "occluder"}


def test_o2rnet_learns_and_exports_a_fixed_graph(worms, tmp_path):
    options = ["--size", "o2r-mobile", "--steps", 150, "--rate", 2e-3, "--val", worms / "coco.json"]
    run_training(worms / "coco.json", tmp_path, *options)
    assert json.loads((tmp_path / "validation.jsonl").read_text())["ap50"] > 0.6
    main(["export", str(tmp_path / "weights.pt"), str(tmp_path / "model.onnx"), "--proposals", "12"])
    outputs = onnx.load(tmp_path / "model.onnx").graph.output
    assert [[side.dim_value for side in v.type.tensor_type.shape.dim] for v in outputs] == [[1, 12, 6], [1, 12, 5]]
