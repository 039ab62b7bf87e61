"""One of our networks on torch: on CUDA in fp16, replayed as a CUDA graph."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from depth_perception.inference.model import Model, Resources
from depth_perception.networks.files import load_network
from depth_perception.utils.arrays import Array

_Tensors = dict[str, Tensor]
_WARM_UP_RUNS = 3


class TorchModel(Model):
    def __init__(self, path: Path, resources: Resources) -> None:
        torch.set_num_threads(resources.threads)
        on_cuda = resources.on_cuda
        network, self.description = load_network(path)
        self._network = network.to("cuda" if on_cuda else "cpu")
        self._on_cuda, self.device_description, self.input_shapes = (
            on_cuda,
            describe_torch_device(on_cuda),
            {},
        )
        # A network that needs float32 inputs would show half precision as steps too.
        self._is_half = on_cuda and not getattr(network, "keeps_float_inputs", False)
        self._graph = functools.lru_cache(maxsize=2)(lambda shapes: _Graph(self._run, dict(shapes)))
        self._lock = threading.Lock()

    @staticmethod
    def has_cuda() -> bool:
        return torch.cuda.is_available()

    @torch.inference_mode()
    def __call__(self, **inputs: Array) -> dict[str, Array]:
        tensors = {name: torch.from_numpy(array) for name, array in inputs.items()}
        if not self._on_cuda:
            return {name: part.numpy() for name, part in self._run(tensors).items()}
        with self._lock:
            replay = self._graph(tuple((name, array.shape) for name, array in inputs.items()))
            return {name: part.cpu().numpy() for name, part in replay(tensors).items()}

    def _run(self, inputs: _Tensors) -> _Tensors:
        # A graph must not point into autocast's cache, which is freed on leaving.
        with torch.autocast("cuda", torch.float16, enabled=self._is_half, cache_enabled=False):
            outputs = self._network(**inputs)
        return {name: part.float().contiguous() for name, part in outputs._asdict().items()}


def describe_torch_device(on_cuda: bool) -> str:
    return f"{torch.cuda.get_device_name() if on_cuda else 'the CPU'}, with torch"


class _Graph:
    """Kernel launches recorded once. For a network this small, launching them is most of the time."""

    def __init__(self, run: Callable[[_Tensors], _Tensors], shapes: dict[str, torch.Size]) -> None:
        self._inputs = {name: torch.zeros(shape, device="cuda") for name, shape in shapes.items()}
        aside = torch.cuda.Stream()
        aside.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(aside):
            for _ in range(_WARM_UP_RUNS):
                run(self._inputs)
        torch.cuda.current_stream().wait_stream(aside)
        self._graph = torch.cuda.CUDAGraph()
        # Another stage may be using the GPU from another thread.
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            self._outputs = run(self._inputs)

    def __call__(self, inputs: _Tensors) -> _Tensors:
        """The outputs hold until the next call."""
        for name, tensor in inputs.items():
            self._inputs[name].copy_(tensor)
        self._graph.replay()
        return self._outputs
