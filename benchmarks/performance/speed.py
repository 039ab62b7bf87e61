"""`mono` against Depth Anything V2 Small's architecture, and the cloud against a copy."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import open3d
import torch
from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation

from benchmarks.figures import Figure, samples, side_by_side
from depth_perception import Frame, load_backend
from depth_perception.geometry.cloud import depth_to_cloud
from depth_perception.inference.openvino_model import openvino  # with its telemetry off


class _Peer(torch.nn.Module):
    """Random weights take as long as trained ones. The default configuration is the Small model."""

    def __init__(self) -> None:
        super().__init__()
        self.network = DepthAnythingForDepthEstimation(DepthAnythingConfig())

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.network(image).predicted_depth


def run(data: Path) -> Iterator[Figure]:
    _, sample = next(samples(data / "nyu"))
    frame, mono, peer = (
        Frame(sample.frame.camera, sample.frame.rgb),
        load_backend("mono"),
        _Peer().eval(),
    )
    jobs = {"mono, 640x480": lambda: mono(frame).depth}
    for height, width in ((518, 686), (168, 224)):
        example = torch.zeros(1, 3, height, width)
        compiled = openvino.compile_model(
            openvino.convert_model(peer, example_input=example, input=list(example.shape)), "CPU"
        )
        for runtime, network in (
            ("PyTorch", peer),
            ("OpenVINO", lambda image, model=compiled: model(image.numpy())[0]),
        ):
            jobs[f"Depth Anything V2 Small, {runtime}, {height}x{width}"] = functools.partial(
                _run_peer, network, frame, (width, height)
            )
    times = side_by_side(jobs)
    yield from (Figure(name, time, "ms") for name, time in times.items())
    yield Figure(
        "mono against the peer in PyTorch at 518x686",
        times["Depth Anything V2 Small, PyTorch, 518x686"] / times["mono, 640x480"],
        "x",
        at_least=40,
    )

    depth, camera = mono(frame).depth, frame.camera
    cloud = depth_to_cloud(depth, frame.rgb, camera).view(np.uint8)
    lens = open3d.camera.PinholeCameraIntrinsic(
        camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy
    )

    def with_open3d() -> Any:
        images = (open3d.geometry.Image(frame.rgb), open3d.geometry.Image(depth))
        pair = open3d.geometry.RGBDImage.create_from_color_and_depth(*images, 1.0, 10.0, False)
        return open3d.geometry.PointCloud.create_from_rgbd_image(pair, lens)

    times = side_by_side(
        {
            "full coloured cloud": lambda: depth_to_cloud(depth, frame.rgb, camera),
            "copying its bytes": cloud.copy,
            "the cloud by Open3D": with_open3d,
        }
    )
    yield from (Figure(name, time, "ms") for name, time in times.items())
    yield Figure(
        "cloud against the copy",
        times["full coloured cloud"] / times["copying its bytes"],
        "x",
        at_most=2,
    )


def _run_peer(network: Callable[[torch.Tensor], Any], frame: Frame, size: tuple[int, int]) -> Any:
    image = torch.from_numpy(cv2.resize(frame.rgb, size)).permute(2, 0, 1)[None].contiguous() / 255
    with torch.inference_mode():
        return cv2.resize(np.asarray(network(image))[0], frame.rgb.shape[1::-1])
