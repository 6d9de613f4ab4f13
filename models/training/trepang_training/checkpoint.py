"""A run's saved state."""

from pathlib import Path
from typing import Any

import torch

from .labels import DataError
from .networks import Network, build


def save(path: Path, state: dict[str, Any]) -> None:
    """Replaces the file in one step, so that a killed run keeps its previous checkpoint."""
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def load(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        raise DataError(f"{path} is not a readable checkpoint: {error}") from error


def averaged_network(state: dict[str, Any]) -> Network:
    network = build(state)
    network.load_state_dict(state["averaged"])
    return network.eval()
