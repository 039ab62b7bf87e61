"""Any depth model that `transformers` can load."""

import hashlib
import inspect
import tempfile
import threading
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from depth_perception.inference.cache import cache_entry
from depth_perception.inference.devices import uses_cuda
from depth_perception.inference.hub_files import load_from_hub
from depth_perception.inference.model import Model, Resources
from depth_perception.inference.torch_model import describe_torch_device
from depth_perception.utils.arrays import Bytes, Floats

_ALWAYS_METRIC = ("zoedepth", "glpn", "depth_pro")


class HubModel:
    """On CUDA, resizing before and after the network runs there too."""

    def __init__(self, model: str, device: str, threads: int, convert: bool) -> None:
        on_cuda = uses_cuda(device, lambda: not convert and torch.cuda.is_available())
        torch.set_num_threads(threads)
        self._processor, network = load_from_hub(model, "AutoModelForDepthEstimation", "weights")
        self.output = output_of(network.config)
        # ZoeDepth chooses a head for each image, and a converted graph would keep only one.
        convert = convert and len(getattr(network.config, "bin_configurations", ())) < 2
        self._device, self._threads, self._convert = "cuda" if on_cuda else "cpu", threads, convert
        self._network = _DepthAlone(network).eval().to(self._device)
        self._converted: dict[torch.Size, Model] = {}
        self._converting = threading.Lock()
        self.device_description = (
            "the CPU, with OpenVINO" if convert else describe_torch_device(on_cuda)
        )

    @torch.no_grad()
    def __call__(self, rgb: Bytes, hfov_deg: float) -> Floats:
        """The model's own output, at the image's size."""
        pixels = self._processor(
            images=rgb.copy(),
            return_tensors="pt",
            input_data_format="channels_last",
            device=self._device,
        )["pixel_values"]
        # Depth Pro would otherwise guess the lens.
        lens = torch.tensor([hfov_deg], device=self._device)
        outputs = SimpleNamespace(predicted_depth=self._predict(pixels), field_of_view=lens)
        finish = self._processor.post_process_depth_estimation
        sizes = {"target_sizes", "source_sizes"} & inspect.signature(finish).parameters.keys()
        (found,) = finish(outputs, **{name: [rgb.shape[:2]] for name in sizes})
        return found["predicted_depth"].cpu().numpy()

    def _predict(self, pixels: Tensor) -> Tensor:
        if self._convert:
            with self._converting:
                model = self._converted.pop(pixels.shape, None) or self._to_openvino(pixels)
                self._converted = dict([*self._converted.items(), (pixels.shape, model)][-2:])
            return torch.from_numpy(model(pixels=pixels.contiguous().numpy())["depth"])
        with torch.autocast("cuda", torch.float16, enabled=self._device == "cuda"):
            return self._network(pixels).float()

    def _to_openvino(self, pixels: Tensor) -> Model:
        """Converted once for these weights and this size, and then read from the cache."""
        from depth_perception.inference.openvino_model import OpenVinoModel, openvino, save_ir

        digest = hashlib.sha256(f"{self._network.config.to_json_string()}{pixels.shape}".encode())
        for tensor in self._network.state_dict().values():
            digest.update(tensor.numpy().tobytes())
        with (
            cache_entry(f"hub-{digest.hexdigest()[:32]}") as folder,
            tempfile.TemporaryDirectory() as scratch,
        ):
            path = Path(folder or scratch, "model.xml")
            if not path.exists():
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    # Tracing keeps the branches that its example takes, so that is a real image.
                    graph = openvino.convert_model(
                        self._network, example_input=pixels, input=list(pixels.shape)
                    )
                graph.output().get_tensor().set_names({"depth"})
                save_ir(graph, path)
            return OpenVinoModel(path, Resources(self._threads, keep_compiled=False))


def output_of(config: Any) -> str | None:
    """`metres`, or `inverse` for relative depth; None where the configuration does not tell."""
    if config.model_type == "depth_anything":
        return "metres" if config.depth_estimation_type == "metric" else "inverse"
    if config.model_type == "dpt":
        # Only the DINOv2 heads, which learnt metres from NYU or KITTI, have this projection.
        return "metres" if config.add_projection else "inverse"
    return "metres" if config.model_type in _ALWAYS_METRIC else None


class _DepthAlone(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, self.config = network.float(), network.config

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(pixel_values=pixels).predicted_depth
