"""Networks by the description that their files carry."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from torch import nn

from depth_perception.errors import WeightsError
from depth_perception.weights.catalogue import NETWORKS


def describe_network(name: str, shape: Mapping[str, int]) -> dict[str, Any]:
    """What a file records: the shape in full, so that a later change of defaults does no harm."""
    return {"network": name, "shape": vars(_network_class(name).Shape(**shape))}


def build_network(description: Mapping[str, Any]) -> nn.Module:
    """An untrained network."""
    network = _network_class(description["network"])
    return network(network.Shape(**description["shape"]))


def _network_class(name: str) -> Any:
    if name not in NETWORKS:
        raise WeightsError(f"unknown network {name!r}: upgrade depth_perception")
    return resolve_name(f"{__package__}.{NETWORKS[name].network}")
