"""Options of `depth-perception train`. Free of torch, so that `--help` is quick."""

from dataclasses import dataclass

from depth_perception.utils.options import option
from depth_perception.weights.catalogue import NETWORKS


@dataclass(frozen=True)
class TrainConfig:
    network: str = option(
        "", "What to train: the network of --from, or else mono.", choices=("", *NETWORKS)
    )
    from_: str = option("", "Start from this trained model: a shipped one's name, or a file.")
    grow: bool = option(
        False, "With --from, take its weights into the shape of --size, which may have more layers."
    )
    pretrained: str = option(
        "", "Without --from: the hub id of the encoder's weights, or none. Empty takes the usual."
    )
    distil: bool = option(
        True, "With --from, hold classes, normals and boundaries near that model's."
    )
    keep: str = option(
        "auto",
        "With --from, that model's share in the weights saved; auto is more for fewer frames.",
    )
    freeze_trunk: bool = option(False, "Train mono's decoder alone.")
    shares: str = option("", "How often each --data of frames is drawn, such as 3,1.")
    held_out: str = option(
        "", "More folders, joined by commas, on which to validate and calibrate but never to train."
    )
    photos: str = option("", "A folder with indoors/ and outdoors/, to learn which is which.")
    teacher: str = option(
        "", "Models, joined by commas, whose mean depth labels the indoor --photos as more data."
    )
    taught_share: float = option(0.35, "Share of the samples that --teacher labels.", (0, 1))
    rendered_share: float = option(0.1, "Share of the samples that are rendered rooms.", (0, 1))
    steps: int = option(0, "Optimiser steps; 0 takes 8000, or 240 with --from.", (0, 10**9))
    batch_size: int = option(
        8, "Samples a step in each process; for mono, at 192 patches.", (1, 4096)
    )
    seed: int = option(0, "Seeds the weights, the sample order and the augmentation.", (0, 2**31))
    learning_rate: float = option(
        0.0, "The peak rate; 0 takes the network's own, or half of that with --from.", (0, 1)
    )
    validation_share: float = option(
        0.08, "Share of the frames kept for validation; 0 leaves that to --held-out.", (0, 0.5)
    )
    checkpoint_every: int = option(500, "Steps between validations and checkpoints.", (1, 10**9))
    size: str = option(
        "default",
        "The network's widths. large and huge are mono on DINOv2-base and -large, as teachers; "
        "paper is as published; tiny is for tests.",
        choices=("default", "large", "huge", "paper", "tiny"),
    )
    device: str = option("auto", "Where to train.", choices=("auto", "cpu", "cuda"))

    def __post_init__(self) -> None:
        if not self.steps:
            object.__setattr__(self, "steps", 240 if self.from_ else 8000)

    def peak_rate(self, usual: float = 1e-3) -> float:
        return self.learning_rate or (usual / 2 if self.from_ else usual)
