"""The one table of the networks that `train` makes. It names their classes, and so needs no torch."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["colour", "denoiser", "object"]


@dataclass(frozen=True)
class Entry:
    """Classes are given as `module:Class`, relative to their package, and load when first needed."""

    kind: Kind
    network: str
    """In `networks`. Its `Shape` is the dataclass of the sizes that a model file records."""
    task: str
    """In `training.tasks`."""
    stage: str = ""
    """In `backends`. Empty for a network that is no backend."""
    shares_model_of: str = ""
    """The network whose model files this one runs too, the shipped one among them."""


def _published(module: str, name: str) -> Entry:
    return Entry(
        "colour", f"published.{module}:{name}", f"published:{name}Task", "mono.stage:ColourStage"
    )


NETWORKS = {
    "mono": Entry("colour", "mono.network:MonoNetwork", "mono:MonoTask", "mono.stage:Mono"),
    "mono_accurate": Entry(
        "colour",
        "mono.network:MonoNetwork",
        "mono:MonoAccurateTask",
        "mono.stage:ColourStage",
        shares_model_of="mono",
    ),
    "mobilenet_dilated": _published("mobilenet_dilated", "MobilenetDilated"),
    "resnet_unet": _published("resnet_unet", "ResnetUnet"),
    "dense_autoencoder": _published("dense_autoencoder", "DenseAutoencoder"),
    "pix2pix": _published("pix2pix", "Pix2pix"),
    "semantic_pac": _published("semantic_pac", "SemanticPac"),
    "ddrnet": Entry(
        "denoiser", "denoisers:Ddrnet", "denoising:DdrnetTask", "denoising.stage:Ddrnet"
    ),
    "lapden": Entry(
        "denoiser", "denoisers:Lapden", "denoising:LapdenTask", "denoising.stage:Lapden"
    ),
    "pix2vox": Entry("object", "three_views.pix2vox:Pix2vox", "three_views:Pix2voxTask"),
    "zgan": Entry("object", "three_views.zgan:Zgan", "three_views:ZganTask"),
    "d3net": Entry("object", "three_views.d3net:D3net", "three_views:D3netTask"),
}


def networks_of_kind(kind: Kind) -> tuple[str, ...]:
    return tuple(name for name, entry in NETWORKS.items() if entry.kind == kind)


def shipped_name(name: str) -> str:
    """The name of the shipped file that stands for a network; any other text is returned as it is."""
    return (name in NETWORKS and NETWORKS[name].shares_model_of) or name
