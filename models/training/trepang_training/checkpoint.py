"""A run's saved state."""

import io
from pathlib import Path
from typing import Any

import torch

from .labels import DataError
from .networks import Network, build

RESUME_ONLY = ("network", "optimiser")


def save(path: Path, state: dict[str, Any]) -> None:
    """Replaces the file in one step, so that a killed run keeps its previous checkpoint."""
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def weights_only(state: dict[str, Any]) -> bytes:
    """Enough to export or to fine-tune, at a quarter of the size."""
    packed = io.BytesIO()
    torch.save({key: value for key, value in state.items() if key not in RESUME_ONLY}, packed)
    return packed.getvalue()


def load(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        raise DataError(f"{path} is not a readable checkpoint: {error}") from error


def averaged_network(state: dict[str, Any]) -> Network:
    network = build(state)
    network.load_state_dict(state["averaged"])
    return network.eval()
