"""Parameter files and arguments, read by the real rclpy."""

import pytest
import rclpy
from rclpy.context import Context

from depth_perception.config import RealSenseConfig
from depth_perception.errors import ConfigError
from depth_perception.io.realsense import match_serial
from depth_perception.ros.arguments import init_rclpy
from depth_perception.ros.nodes import parameters
from depth_perception.utils.options import build, describe

FILE = """/**:
  ros__parameters:
    serial: 035322250292
    fps: 015
    cloud:
      max_range: 6.5  # metres
/**:
  ros__parameters:
    autostart: no
"""


def configured(*arguments):
    context, options = Context(), list(describe(RealSenseConfig))
    init_rclpy(["node", "--ros-args", *map(str, arguments)], context)
    try:
        node = rclpy.create_node("reader", context=context)
        parameters.declare(node, options)
        values = parameters.values(node, options)
        node.destroy_node()
    finally:
        context.shutdown()
    return build(RealSenseConfig, values)


@pytest.mark.parametrize(
    "data",
    [
        FILE.encode(),
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        f"# Caméra\n{FILE}".encode("cp1252"),
        f"# Caméra 📷\n{FILE}".encode(),
        FILE.replace("  ", "\t").encode(),
        f"```yaml\n{FILE}```\n".replace(" ", "\u00a0").encode(),
        FILE.replace("035322250292", "\u201c035322250292\u201d").encode(),
    ],
)
def test_a_parameter_file_however_it_was_saved(tmp_path, data):
    (tmp_path / "my robot.yaml").write_bytes(data)
    config = configured("--params-file", tmp_path / "my robot.yaml")
    found = (config.serial, config.fps, config.cloud.max_range, config.autostart)
    assert found == ("035322250292", 15, 6.5, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE.replace(" 015", ""), "No value at line 4"),
        (FILE.replace("      max", "\tmax"), "line 6 is indented with a tab"),
        (FILE.replace("    fps", "     fps"), "line 4"),
        (FILE.replace("  ros__parameters:\n", ""), "ros__parameters"),
        (FILE + "    base_frame: 'base", "cut short"),
        ("", "empty"),
        (None, "no such file"),
    ],
)
def test_a_broken_parameter_file_is_named_in_one_line(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(ConfigError, match=rf"\A.*robot\.yaml.*{cause}.*\Z"):
        configured("--params-file", tmp_path / "robot.yaml")


@pytest.mark.parametrize("words", [["-p", "fps=15"], ["--parms-file"], ["-p", "base_frame:="]])
def test_a_broken_argument_is_named(words):
    with pytest.raises(ConfigError, match=words[-1]):
        configured(*words)


@pytest.mark.parametrize("serial", ["035322250292", "012345670123", "135322250292", "f0245826"])
def test_a_serial_number_stays_as_typed(serial):
    assert configured("-p", f"serial:={serial}").serial == serial


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("", "135322250292"),
        (35322250292.0, "035322250292"),
        ("_035322250292", "035322250292"),
        (0o012345670123, "012345670123"),
        ("35322250", None),
    ],
)
def test_a_serial_that_another_tool_made_a_number_finds_its_camera(given, found):
    config = build(RealSenseConfig, {"serial": given})
    assert match_serial(config.serial, ["135322250292", "035322250292", "012345670123"]) == found
