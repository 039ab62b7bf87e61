"""`mono` against Depth Anything V2 Small's architecture, and the cloud against a copy."""

import functools
import os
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

_PEER_SIZES = {1813: (518, 686), 192: (168, 224), 63: (98, 126)}
"""Height and width by the number of patches. The ROS wrappers run the peer at the first."""


class _Peer(torch.nn.Module):
    """Random weights take as long as trained ones. The default configuration is the Small model."""

    def __init__(self) -> None:
        super().__init__()
        self.network = DepthAnythingForDepthEstimation(DepthAnythingConfig())

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.network(image).predicted_depth


def run(data: Path) -> Iterator[Figure]:
    _, sample = next(samples(data / "nyu"))
    frame = Frame(sample.frame.camera, sample.frame.rgb)
    yield from _networks(frame)
    yield from _clouds(frame)


def _networks(frame: Frame) -> Iterator[Figure]:
    def mono(patches: int, **options: object) -> Callable[[], Any]:
        backend = load_backend("mono", patches=patches, **options)
        return lambda: backend(frame).depth

    jobs = {}
    for patches in load_backend("mono").patch_choices:
        jobs[f"mono, {patches} patches"] = mono(patches)
        jobs[f"mono, {patches} patches, one thread"] = mono(patches, threads=1)
    jobs["mono, 192 patches, ONNX Runtime"] = mono(192, runtime="onnxruntime")
    peer = _Peer().eval()
    for patches, (height, width) in _PEER_SIZES.items():
        example = torch.zeros(1, 3, height, width)
        compiled = openvino.compile_model(
            openvino.convert_model(peer, example_input=example, input=list(example.shape)), "CPU"
        )
        runtimes = {"PyTorch": peer, "OpenVINO": lambda image, m=compiled: m(image.numpy())[0]}
        for runtime, network in runtimes.items():
            job = functools.partial(_run_peer, network, frame, (width, height))
            jobs[f"the peer, {patches} patches, {runtime}"] = job
    times = side_by_side(jobs)
    yield from (Figure(name, time, "ms") for name, time in times.items())

    is_capped = os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2"
    for patches in (63, 192):
        ours = times[f"mono, {patches} patches"]
        yield Figure(
            f"mono at {patches} patches against the peer as it is usually run",
            times["the peer, 1813 patches, PyTorch"] / ours,
            "x",
            at_least=70 if is_capped and patches == 63 else None,
        )
        yield Figure(
            f"mono against the peer, both at {patches} patches on OpenVINO",
            times[f"the peer, {patches} patches, OpenVINO"] / ours,
            "x",
        )


def _clouds(frame: Frame) -> Iterator[Figure]:
    depth, camera = load_backend("mono")(frame).depth, frame.camera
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
