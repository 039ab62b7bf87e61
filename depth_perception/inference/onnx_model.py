"""An ONNX file on ONNX Runtime: for Arm CPUs, and for TensorRT or CUDA on a Jetson."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from depth_perception.inference.cache import cache_folder
from depth_perception.inference.model import Model, Resources
from depth_perception.utils.arrays import Array
from depth_perception.weights.checksum import damaged, verify
from depth_perception.weights.header import HEADER_KEY, read_header

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_CPU, _CUDA, _TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))
_DTYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}
_ERRORS_ONLY = 3


class OnnxModel(Model):
    def __init__(self, path: Path, resources: Resources) -> None:
        verify(path)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = resources.threads, _ERRORS_ONLY
        # Between frames, spinning threads would take the cores from the camera.
        settings.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(path, settings, [_CPU])
        except Exception as error:  # Its error types share no other base.
            raise damaged(path) from error
        header = self._session.get_modelmeta().custom_metadata_map.get(HEADER_KEY)
        self.description = read_header(header, path) if header else {}
        if resources.on_cuda:
            is_int8 = bool(header) and self.description.get("precision") != "float"
            self._session.set_providers(
                gpu_providers(onnxruntime.get_available_providers(), is_int8)
            )
        provider = self._session.get_providers()[0]
        self.device_description = (
            f"the {'CPU' if provider == _CPU else 'GPU'}, with ONNX Runtime's {provider}"
        )
        inputs = self._session.get_inputs()
        self.input_shapes = {
            each.name: tuple(side if isinstance(side, int) else None for side in each.shape)
            for each in inputs
        }
        self._dtypes = {each.name: _DTYPES.get(each.type, np.float32) for each in inputs}
        self._output_names = [each.name for each in self._session.get_outputs()]

    @staticmethod
    def has_cuda() -> bool:
        return _CUDA in onnxruntime.get_available_providers()

    def __call__(self, **inputs: Array) -> dict[str, Array]:
        given = {name: np.asarray(array, self._dtypes[name]) for name, array in inputs.items()}
        return dict(zip(self._output_names, self._session.run(None, given), strict=True))


def gpu_providers(available: Sequence[str], is_int8: bool) -> list[Any]:
    """Best first. TensorRT does not read unsigned INT8, and takes minutes to build an engine."""
    if is_int8 or _TENSORRT not in available:
        return [_CUDA, _CPU]
    settings: dict[str, object] = {"trt_fp16_enable": True, "trt_layer_norm_fp32_fallback": True}
    if folder := cache_folder():
        settings |= {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(folder)}
    return [(_TENSORRT, settings), _CUDA, _CPU]
