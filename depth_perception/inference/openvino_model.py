"""An exported network on OpenVINO's CPU plug-in."""

import contextlib
import os
import queue
import threading
import time
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from depth_perception.errors import OutputError
from depth_perception.inference.cache import cache_entry, file_crc32
from depth_perception.inference.model import Model, Resources
from depth_perception.inference.openvino_rewrite import linear_layers_to_convolutions
from depth_perception.memory import return_freed_memory
from depth_perception.utils.arrays import Array
from depth_perception.weights.checksum import damaged, verify
from depth_perception.weights.header import HEADER_KEY, read_header

# Importing OpenVINO sends a usage event unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino as openvino  # Others take it from here.

_Shapes = tuple[tuple[str, tuple[int, ...]], ...]
# The bindings set up their NumPy tables on first use, and two threads doing so at once deadlock.
_COMPILING = threading.Lock()
_SHAPES_KEPT = 2


class OpenVinoModel(Model):
    """Compiled for each input shape on first use, since fixed shapes run much faster."""

    device_description = "the CPU, with OpenVINO"

    def __init__(self, path: Path, resources: Resources) -> None:
        self._core, self._path, self._streams = openvino.Core(), path, resources.streams
        self._graph = self._read()
        key = ["framework", HEADER_KEY]
        is_ours = self._graph.has_rt_info(key)
        self.description = (
            read_header(self._graph.get_rt_info(key).astype(str), path) if is_ours else {}
        )
        self.input_shapes = {
            port.any_name: tuple(
                side.get_length() if side.is_static else None for side in port.partial_shape
            )
            for port in self._graph.inputs
        }
        self._settings = {
            "INFERENCE_NUM_THREADS": resources.threads,
            "NUM_STREAMS": 1,
            # bfloat16, which some CPUs default to, would put steps of 0.4% into depth.
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,
        }
        self._cache_name = f"compiled-{file_crc32(path):08x}" if resources.keep_compiled else None
        self._idle_requests: dict[_Shapes, queue.SimpleQueue[Any]] = {}
        self._last_used: dict[_Shapes, float] = {}

    def __call__(self, **inputs: Array) -> dict[str, Array]:
        shapes = tuple((name, array.shape) for name, array in inputs.items())
        self._last_used[shapes] = time.monotonic()
        idle = self._idle_requests.get(shapes) or self._prepare(shapes)
        request = idle.get()
        try:
            outputs = request.infer(inputs, share_inputs=True)
        finally:
            idle.put(request)
        return {name: array for port, array in outputs.items() for name in port.names}

    def _prepare(self, shapes: _Shapes) -> queue.SimpleQueue[Any]:
        """Shapes that are compiled already go on running meanwhile."""
        with _COMPILING:
            if shapes not in self._idle_requests:
                if len(self._idle_requests) == _SHAPES_KEPT:
                    del self._idle_requests[
                        min(self._idle_requests, key=self._last_used.__getitem__)
                    ]
                self._idle_requests[shapes] = self._compile(shapes)
            return self._idle_requests[shapes]

    def _read(self) -> Any:
        verify(self._path)
        try:
            return self._core.read_model(self._path)
        except RuntimeError as error:
            raise damaged(self._path) from error

    def _compile(self, shapes: _Shapes) -> queue.SimpleQueue[Any]:
        # The graph takes 60 MB, and most cameras never need a second shape.
        graph, self._graph = self._graph or self._read(), None
        graph.reshape(dict(shapes))
        if self.description:
            linear_layers_to_convolutions(graph, openvino.opset13)
        idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        name = self._cache_name and f"{self._cache_name}-{zlib.crc32(repr(shapes).encode()):08x}"
        # OpenVINO finds its own file in the folder, and would run a damaged one.
        with cache_entry(name) if name else contextlib.nullcontext() as folder:
            settings = self._settings | ({"CACHE_DIR": str(folder)} if folder else {})
            # A compilation each: with two of OpenVINO 2026.5's own streams, one in eight has wrong weights.
            for _ in range(self._streams):
                compiled = self._core.compile_model(graph, "CPU", settings)
                idle.put(request := compiled.create_infer_request())
        request.infer(
            {name: np.zeros(shape, np.float32) for name, shape in shapes}, share_inputs=True
        )
        del graph
        return_freed_memory()  # Compiling has just freed 40 MB.
        return idle


def save_ir(graph: Any, path: Path) -> None:
    """Write the .xml, and its weights beside it. Read it back before trusting it."""
    try:
        openvino.serialize(graph, path, path.with_suffix(".bin"))
    except RuntimeError as error:
        raise OutputError(f"{path}: cannot write: is the disk full?") from error
