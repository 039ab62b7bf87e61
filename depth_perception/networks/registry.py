"""Networks by the description that their files carry."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import nn

from depth_perception.errors import WeightsError
from depth_perception.networks.denoisers import Ddrnet, DenoiserShape, Lapden
from depth_perception.networks.mono import MonoNetwork, MonoShape
from depth_perception.networks.published.base import PublishedShape
from depth_perception.networks.published.dense_autoencoder import DenseAutoencoder
from depth_perception.networks.published.mobilenet_dilated import MobilenetDilated, MobilenetShape
from depth_perception.networks.published.pix2pix import Pix2pix
from depth_perception.networks.published.resnet_unet import ResnetUnet
from depth_perception.networks.published.semantic_pac import SemanticPac
from depth_perception.networks.three_views.base import ObjectShape
from depth_perception.networks.three_views.d3net import D3net
from depth_perception.networks.three_views.pix2vox import Pix2vox
from depth_perception.networks.three_views.zgan import Zgan

_NETWORKS: dict[str, tuple[Callable[[Any], nn.Module], Callable[..., Any]]] = {
    "mono": (MonoNetwork, MonoShape),
    "mono_accurate": (MonoNetwork, MonoShape),
    "ddrnet": (Ddrnet, DenoiserShape),
    "lapden": (Lapden, DenoiserShape),
    "resnet_unet": (ResnetUnet, PublishedShape),
    "dense_autoencoder": (DenseAutoencoder, PublishedShape),
    "pix2pix": (Pix2pix, PublishedShape),
    "mobilenet_dilated": (MobilenetDilated, MobilenetShape),
    "semantic_pac": (SemanticPac, PublishedShape),
    "pix2vox": (Pix2vox, ObjectShape),
    "zgan": (Zgan, ObjectShape),
    "d3net": (D3net, ObjectShape),
}


def describe_network(name: str, shape: Mapping[str, int]) -> dict[str, Any]:
    """What a file records: the shape in full, so that a later change of defaults does no harm."""
    return {"network": name, "shape": vars(_NETWORKS[name][1](**shape))}


def build_network(description: Mapping[str, Any]) -> nn.Module:
    """An untrained network."""
    if description["network"] not in _NETWORKS:
        raise WeightsError(f"unknown network {description['network']!r}: upgrade depth_perception")
    network, shape = _NETWORKS[description["network"]]
    return network(shape(**description["shape"]))
