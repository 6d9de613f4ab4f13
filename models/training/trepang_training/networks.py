"""What training and export need from either network."""

from typing import Any

import torch
from torch import Tensor

from . import o2r, tisc
from .loss import WEIGHTS, losses
from .o2r import O2RNet
from .o2r_loss import o2r_losses
from .targets import Targets
from .tisc import TiscNet

Network = TiscNet | O2RNet
SIZES = (*tisc.SIZES, *o2r.SIZES)


def build(identity: dict[str, Any], pretrained: bool = False) -> Network:
    size, classes = identity["size"], len(identity["classes"])
    if size in o2r.SIZES:
        return O2RNet(size, classes, pretrained, identity["expansion"], identity["occludee_weight"])
    return TiscNet(size, classes, pretrained)


def weighted_losses(network: Network, images: Tensor, targets: Targets) -> dict[str, Tensor]:
    if isinstance(network, O2RNet):
        return o2r_losses(network, images, targets)
    raw = network(images)
    with torch.autocast(images.device.type, enabled=False):
        return {name: WEIGHTS[name] * term for name, term in losses(raw, targets).items()}
