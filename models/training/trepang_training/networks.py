"""What training and export need from each network."""

from typing import Any

import torch
from torch import Tensor

from . import o2r, refiner, second_look, tisc
from .loss import WEIGHTS, losses
from .o2r import O2RNet
from .o2r_loss import o2r_losses
from .refiner import Refiner, refiner_losses
from .second_look import SecondLook, second_look_losses
from .tisc import TiscNet

Network = TiscNet | O2RNet | Refiner | SecondLook
SIZES = (*tisc.SIZES, *o2r.SIZES, refiner.SIZE, second_look.SIZE)


def build(identity: dict[str, Any], pretrained: bool = False) -> Network:
    size, classes = identity["size"], len(identity["classes"])
    if size == refiner.SIZE:
        return Refiner()
    if size == second_look.SIZE:
        return SecondLook(pretrained)
    if size in o2r.SIZES:
        return O2RNet(size, classes, pretrained, identity["expansion"], identity["occludee_weight"])
    return TiscNet(size, classes, pretrained, identity.get("without", []))


def weighted_losses(network: Network, images: Tensor, targets: Any, endpoint_weight: float) -> dict[str, Tensor]:
    if isinstance(network, Refiner):
        return refiner_losses(network(images), targets)
    if isinstance(network, SecondLook):
        return second_look_losses(network, images, targets)
    if isinstance(network, O2RNet):
        return o2r_losses(network, images, targets)
    raw = network(images)
    weights = WEIGHTS | {"endpoints": endpoint_weight}
    with torch.autocast(images.device.type, enabled=False):
        return {name: weights[name] * term for name, term in losses(raw, targets).items()}
