"""The training loop."""

import copy
import json
from dataclasses import dataclass
from functools import partial
from math import cos, pi
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader
from tqdm import tqdm

from . import checkpoint, o2r, refiner, second_look
from .backbones import MobileNet
from .glimpses import Glimpses, collate_glimpses
from .keeping import write_keeping
from .labels import DataError, Labelled, read_sets
from .networks import Network, build, weighted_losses
from .o2r import O2RNet
from .samples import Crops, Mix
from .scenes import SCENES
from .strips import Strips, collate_strips
from .targets import collate
from .tisc import TiscNet
from .validate import validate

CHECKPOINT_EVERY = 100
# A pretrained stem soon has little left to learn.
STEM_SETTLES_AFTER = 1500


@dataclass
class Recipe:
    data: list[Path]
    val: list[Path]
    out: Path
    size: str
    without: list[str]
    endpoint_weight: float
    expansion: int
    occludee_weight: float
    scene: str
    overlaps: float
    made_up: float
    close_ups: list[Path]
    input: tuple[int, int]
    crop: int
    steps: int
    batch: int
    rate: float
    validate_every: int
    workers: int
    seed: int
    device: str
    bfloat16: bool
    pretrained: bool
    start_from: Path | None


def rate_factor(step: int, steps: int) -> float:
    """A short warm-up, then a cosine."""
    return min((step + 1) / min(200, steps / 10 + 1), 1) * (0.01 + 0.99 * (1 + cos(pi * step / steps)) / 2)


def optimiser_for(network: Network) -> torch.optim.AdamW:
    groups = [
        {"params": [p for p in network.parameters() if (p.ndim > 1) == decayed], "weight_decay": 0.05 * decayed}
        for decayed in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


@torch.no_grad()
def follow(averaged: Network, network: Network, step: int) -> None:
    """A moving average of the weights is what gets validated and exported."""
    share = max(0.002, 9 / (step + 9))
    for slow, fast in zip(averaged.state_dict().values(), network.state_dict().values(), strict=True):
        if slow.is_floating_point():
            slow.lerp_(fast, share)


def batches(recipe: Recipe, data: Labelled, first: int) -> DataLoader[Any]:
    indices = range(first * recipe.batch, recipe.steps * recipe.batch)
    loader = partial(DataLoader, batch_size=recipe.batch, sampler=indices, num_workers=recipe.workers)
    close_ups = read_sets(recipe.close_ups, "train").photos
    if recipe.size == refiner.SIZE:
        return loader(Strips(data.photos, close_ups, recipe.made_up, recipe.seed), collate_fn=collate_strips)
    if recipe.size == second_look.SIZE:
        return loader(Glimpses(data, close_ups, recipe.made_up, recipe.seed), collate_fn=collate_glimpses)
    mix = Mix(recipe.overlaps, recipe.made_up)
    crops = Crops(data, close_ups, SCENES[recipe.scene], recipe.input, recipe.crop, mix, recipe.seed)
    return loader(crops, collate_fn=partial(collate, classes=data.classes))


def train(recipe: Recipe) -> None:
    """Trains into `recipe.out`, and resumes from the checkpoint there if there is one."""
    data = read_sets(recipe.data, "train")
    val = read_sets(recipe.val, "val").photos
    last = recipe.out / "last.pt"
    saved = checkpoint.load(last) if last.exists() else None
    identity: dict[str, Any] = {"size": recipe.size, "classes": data.classes}
    if recipe.size in o2r.SIZES:
        identity |= {"expansion": recipe.expansion, "occludee_weight": recipe.occludee_weight}
    else:
        identity["without"] = sorted(recipe.without)
    for key, value in identity.items():
        if saved and saved.get(key, []) != value:
            raise DataError(f"{last} has the {key} {saved.get(key, [])}, not {value}; choose another --out")
    torch.manual_seed(recipe.seed)
    # The shipped second look's checkpoint holds only the layer that learns.
    has_own_weights = saved or recipe.start_from and recipe.size != second_look.SIZE
    network = build(identity, recipe.pretrained and not has_own_weights)
    sides = (*recipe.input, recipe.crop)
    if isinstance(network, TiscNet | O2RNet) and any(side % network.largest_stride for side in sides):
        raise DataError(f"--input and --crop must be multiples of {network.largest_stride}")
    if recipe.start_from and not saved:
        start_from(network, recipe.start_from, recipe.size)
    network.to(recipe.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    averaged, optimiser, first = copy.deepcopy(network), optimiser_for(network), 0
    scores: dict[str, float] = saved.get("scores", {}) if saved else {}
    if saved:
        network.load_state_dict(saved["network"])
        averaged.load_state_dict(saved["averaged"])
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    recipe.out.mkdir(parents=True, exist_ok=True)
    backbone = getattr(network, "backbone", None)
    stem_settles_after = 0 if recipe.start_from else min(STEM_SETTLES_AFTER, recipe.steps // 10)
    progress = tqdm(batches(recipe, data, first), initial=first, total=recipe.steps, unit="step", mininterval=2)
    for step, (images, targets) in enumerate(progress, first + 1):
        torch.manual_seed(recipe.seed * recipe.steps + step)  # O2RNet samples proposals, and must resume exactly.
        if isinstance(backbone, MobileNet) and recipe.pretrained and step > stem_settles_after:
            backbone.settle()
        for group in optimiser.param_groups:
            group["lr"] = recipe.rate * rate_factor(step - 1, recipe.steps)
        targets = type(targets)(*(column.to(recipe.device) for column in targets))
        with torch.autocast(torch.device(recipe.device).type, torch.bfloat16, enabled=recipe.bfloat16):
            terms = weighted_losses(network, images.to(recipe.device) / 255, targets, recipe.endpoint_weight)
        loss = torch.stack(list(terms.values())).sum()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0, error_if_nonfinite=True, foreach=True)
        optimiser.step()
        follow(averaged, network, step - 1)
        progress.set_postfix({name: f"{term.item():.2f}" for name, term in terms.items()}, False)
        if val and (step % recipe.validate_every == 0 or step == recipe.steps):
            scores = validate(averaged, val, data.classes[0], recipe.input)
            line = json.dumps({"step": step} | scores)
            progress.write(line)
            with (recipe.out / "validation.jsonl").open("a") as log:
                print(line, file=log)
        if step % CHECKPOINT_EVERY == 0 or step == recipe.steps:
            state = {
                "network": network.state_dict(),
                "averaged": averaged.state_dict(),
                "optimiser": optimiser.state_dict(),
            }
            checkpoint.save(last, identity | state | {"step": step, "input": recipe.input, "scores": scores})
    write_keeping(recipe.out / "weights.pt", checkpoint.weights_only(checkpoint.load(last)))


def start_from(network: Network, path: Path, size: str) -> None:
    """Takes every weight that fits: with other classes, the class outputs start afresh."""
    state = checkpoint.load(path)
    if state["size"].removeprefix("o2r-") != size.removeprefix("o2r-"):
        raise DataError(f"{path} is of size {state['size']}, not {size}")
    own = network.state_dict()
    fitting = {
        name: value for name, value in state["averaged"].items() if name in own and value.shape == own[name].shape
    }
    network.load_state_dict(fitting, strict=False)
