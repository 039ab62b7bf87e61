"""colcon reads this file by running it, so the metadata lives here and not in pyproject.toml."""

import re
from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "depth_perception"
VERSION = re.search(r'__version__ = "(.+)"', Path(NAME, "__init__.py").read_text("utf-8"))[1]
# A Jetson brings its own builds, with CUDA, which pip must not replace.
NOT_JETSON = '"tegra" not in platform_release'
TORCH = [f"torch>=2.9; {NOT_JETSON}", "timm>=1.0.8", "safetensors", "onnx"]
# trimesh 5 fails on the NumPy 1.21 of Humble, which has Python 3.10.
MESHES = ["trimesh>=4", 'trimesh<5; python_version < "3.11"', "scipy", "scikit-image>=0.19"]

setup(
    name=NAME,
    version=VERSION,
    description="Metric depth and point clouds from any ROS 2 camera, at camera rate on a CPU",
    license="Apache-2.0",
    python_requires=">=3.10,<3.14",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "weights/*.onnx", "weights/*.md", "ros/profiles/*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.yaml")),
        (f"share/{NAME}/rviz", glob("rviz/*.rviz")),
    ],
    install_requires=[
        line
        for line in Path("requirements.txt").read_text("utf-8").splitlines()
        if line[:1].isalpha()
    ],
    extras_require={
        "recordings": [
            "rosbags>=0.11",
            "backports.zstd",
            "lz4",
            "h5py",
            "scipy",
            "scikit-image>=0.19",
        ],
        # ROS itself, for a machine without it. Never install this beside a real ROS.
        "ros": ["ros-jazzy-rclpy[fastrtps]==7.1.6", "ros-jazzy-common-interfaces==5.3.6"],
        "torch": TORCH,
        "onnxruntime": [f"onnxruntime; {NOT_JETSON}"],
        "openvino": ["openvino>=2026.4", "openvino-telemetry>=2026.5.1"],
        "hub": [*TORCH, "transformers>=5"],
        "train": [*TORCH, *MESHES, "huggingface_hub", "onnxscript", "tensorboard", "cachetools"],
        "meshes": MESHES,
        "open3d": [*MESHES, "open3d>=0.19"],
        "assets": [*MESHES, "open3d>=0.19", "fast-simplification", "pycollada"],
        "realsense": ["pyrealsense2"],
        "lpips": ["lpips"],
        # The contrib build of OpenCV, a superset, has the fast global smoother.
        "bench": ["transformers", "psutil", "opencv-contrib-python-headless"],
        "test": [
            "pytest>=9",
            "pytest-xdist>=3.6",
            "hypothesis",
            "ruff",
            "mypy",
            "import-linter>=2.6",
            "types-PyYAML",
            "types-tqdm",
            "types-cachetools",
        ],
    },
    entry_points={
        "console_scripts": [
            f"depth-perception = {NAME}.cli:main",
            f"mono_node = {NAME}.ros.main:mono_node",
            f"rgbd_node = {NAME}.ros.main:rgbd_node",
            f"stereo_node = {NAME}.ros.main:stereo_node",
            f"realsense_node = {NAME}.ros.main:realsense_node",
            f"fusion_node = {NAME}.ros.main:fusion_node",
        ]
    },
    zip_safe=False,
)
