"""What a user is told when an import fails."""

import platform
import shlex
import subprocess
import sys

import pytest

from depth_perception import installation
from depth_perception.errors import MissingExtraError, needs_extra


@pytest.fixture(autouse=True)
def laptop(monkeypatch, tmp_path):
    monkeypatch.delenv("ROS_DISTRO", raising=False)
    monkeypatch.setattr(installation, "ROS_FOLDER", tmp_path)
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(platform, "release", lambda: "6.8.0-generic")
    monkeypatch.setattr(sys, "base_prefix", "/elsewhere")


def advice(module, extra):
    with pytest.raises(MissingExtraError) as refusal, needs_extra(extra):
        raise ModuleNotFoundError(name=module)
    return str(refusal.value)


def test_the_command_needs_no_checkout_and_names_only_what_the_feature_needs():
    command = shlex.split(advice("rosbags", "ros,recordings").partition(": run ")[2])
    assert command[:5] == [sys.executable, "-m", "pip", "install", "rosbags>=0.11"]
    assert not any(word.startswith((".", "depth", "ros-", "numba", "torch")) for word in command)


def test_the_ros_extra_is_offered_only_for_ros_and_only_where_there_is_none(monkeypatch, tmp_path):
    assert "'ros-jazzy-rclpy[fastrtps]==7.1.6'" in advice("rclpy", "ros")
    assert "opencv-python-headless" in advice("cv2", "ros") and "jazzy" not in advice("cv2", "ros")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert "pip" not in advice("rclpy", "ros")
    (tmp_path / "humble").mkdir()
    (tmp_path / "humble/setup.bash").touch()
    assert advice("rclpy", "ros").endswith(f"source {tmp_path}/humble/setup.bash")
    monkeypatch.setenv("ROS_DISTRO", "humble")
    assert advice("std_srvs.srv", "ros").endswith("apt install ros-humble-std-srvs")
    assert "the Python that ROS humble was built for" in advice("rclpy._rclpy_pybind11", "ros")
    monkeypatch.setattr(sys, "base_prefix", sys.prefix)
    assert "run colcon with" in advice("openvino", "openvino")


def test_a_jetson_is_sent_to_nvidias_builds(monkeypatch):
    monkeypatch.setattr(platform, "release", lambda: "5.15.148-tegra")
    assert "NVIDIA's build" in advice("cv2", "ros") and "pip" not in advice("torch", "train")
    # In a new process, since packaging remembers the platform.
    script = (
        "import platform; platform.release = lambda: '5.15.148-tegra';"
        "from depth_perception.installation import remedy; print(remedy('timm', ['train']))"
    )
    command = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "timm" in command and "torch>" not in command


def failure(tmp_path, module, fault, *arguments):
    (tmp_path / f"{module}.py").write_text(f"raise {fault}")
    done = subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    return done.stderr.splitlines()


def test_a_failed_import_shows_its_cause(tmp_path):
    script = "from depth_perception import load_backend"
    lines = failure(tmp_path, "numba", "AttributeError('coverage has no Tracer')", "-c", script)
    assert "coverage has no Tracer" in lines[-1]


def test_a_command_without_a_basic_library_gives_one_line(tmp_path):
    command = ("-m", "depth_perception", "run", "a.png", "--out", "out")
    (line,) = failure(tmp_path, "cv2", "ModuleNotFoundError(name='cv2')", *command)
    assert line.startswith("error: cv2 is not installed: run")
