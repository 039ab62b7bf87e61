"""Metric depth from one colour image, by `mono` or another network that `train` makes."""

from depth_perception.backends.base import Stage
from depth_perception.backends.mono.network import run_network
from depth_perception.backends.trained import TrainedOptions
from depth_perception.frame import Estimate, Frame, Lazy


class Mono(Stage):
    Options = TrainedOptions
    NETWORK = "mono"

    def __init__(self, options: TrainedOptions) -> None:
        super().__init__(options)
        self._model = options.load(self.NETWORK)
        self.device_description = self._model.device_description

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        assert frame.rgb is not None
        maps = run_network(self._model, frame.rgb, frame.camera)
        if isinstance(maps, str):
            return before.refused(maps)
        if maps.problem:
            # `complete` can still use their shape.
            shared = maps.companion_fields().get("network_maps")
            return before.refused(maps.problem).updated(network_maps=shared)
        return before.guessed(
            depth=maps.enlarged_depth(maps.log_depth),
            sigma=Lazy(lambda: maps.enlarged(maps.sigma)),
            **maps.companion_fields(),
        )


class MonoAccurate(Mono):
    NETWORK = "mono_accurate"


class ResnetUnet(Mono):
    NETWORK = "resnet_unet"


class DenseAutoencoder(Mono):
    NETWORK = "dense_autoencoder"


class Pix2pix(Mono):
    NETWORK = "pix2pix"


class MobilenetDilated(Mono):
    NETWORK = "mobilenet_dilated"


class SemanticPac(Mono):
    NETWORK = "semantic_pac"
