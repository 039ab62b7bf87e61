"""`nav2-config` adds the camera and keeps the rest. test/ros/test_nav2.py runs what it writes."""

import pytest
import yaml
from support.nav2 import robot_parameters

from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.io.nav2.blocks import DISTROS, LAYER, POLYGON, SOURCE
from depth_perception.io.parameter_files import node_sections

LOCAL, GLOBAL = "/local_costmap/local_costmap", "/global_costmap/global_costmap"
MONITOR = "/collision_monitor"
RANGE_LAYER = {"plugin": "nav2_costmap_2d::RangeSensorLayer"}


def sections(document):
    return dict(node_sections(document))


def changed(node, distro="jazzy", **values):
    document = robot_parameters(distro)
    sections(document)[node].update(values)
    return document


@pytest.fixture
def merge(cli, tmp_path):
    """The merged sections of a document or of a file's bytes, or else the error."""

    def run(content, *flags, distro="jazzy"):
        own, out = tmp_path / "own.yaml", tmp_path / "merged.yaml"
        own.write_bytes(content if isinstance(content, bytes) else yaml.dump(content).encode())
        out.unlink(missing_ok=True)
        code, _, error = cli("nav2-config", own, "--distro", distro, "--out", out, *flags)
        assert out.exists() == (code == 0)
        return error if code else sections(yaml.safe_load(out.read_text()))

    return run


@pytest.mark.parametrize("distro", DISTROS)
def test_it_adds_the_camera_once_and_keeps_every_value(merge, tmp_path, distro):
    document = robot_parameters(distro)
    merged = merge(b"# Tuned for the warehouse.\n" + yaml.dump(document).encode(), distro=distro)
    for costmap in (LOCAL, GLOBAL):
        assert merged[costmap]["plugins"] == ["lidar_layer", LAYER, "inflation_layer"]
    assert merged[MONITOR]["observation_sources"] == ["lidar", SOURCE]
    assert merged[MONITOR]["polygons"] == ["Outline", "Behind", POLYGON]
    for node, values in sections(document).items():
        for name in values.keys() - {"plugins", "observation_sources", "polygons"}:
            kept = merged[node][name]
            if name in ("Outline", "Behind") and distro == "jazzy":
                assert kept.pop("sources_names") == ["lidar"]
            assert kept == values[name]
    layer = merged[LOCAL][LAYER]
    sources = layer["camera_marks"], layer["camera_clears"], merged[MONITOR][SOURCE]
    assert {each["topic"] for each in sources} < {f"/depth_perception/{o.topic}" for o in OUTPUTS}

    once = (tmp_path / "merged.yaml").read_bytes()
    merge(once, distro=distro)
    assert (tmp_path / "merged.yaml").read_bytes() == once
    assert once.startswith(b"# Tuned for the warehouse.\n")


def test_the_stop_box_fits_the_footprint_and_a_missing_monitor_is_made(merge):
    document = changed(LOCAL, footprint="[[0.4, 0.2], [0.4, -0.25], [-0.1, 0.0]]")
    del document["collision_monitor"]
    monitor = merge(document, distro="humble")[MONITOR]
    assert monitor[POLYGON]["points"] == [0.7, 0.28, 0.7, -0.28, 0.0, -0.28, 0.0, 0.28]
    assert (monitor["base_frame_id"], monitor["cmd_vel_out_topic"]) == ("base_link", "cmd_vel")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_pasted_from_the_web_and_saved_on_windows_gives_the_same(merge, encoding):
    document = robot_parameters("jazzy")
    text = yaml.dump(document).replace("\n", "\r\n").replace(" ", "\u00a0")
    assert merge(text.encode(encoding)) == merge(document)


def test_costmaps_that_share_their_list_by_an_alias_each_get_the_layer(merge):
    document = robot_parameters("jazzy")
    sections(document)[GLOBAL]["plugins"] = sections(document)[LOCAL]["plugins"]
    assert merge(document) == merge(robot_parameters("jazzy"))


def test_the_topics_follow_the_robots_namespace(merge):
    document = robot_parameters("jazzy")
    topic = "/robot1/depth_perception/guard"
    assert merge({"robot1": document})[f"/robot1{MONITOR}"][SOURCE]["topic"] == topic
    assert merge(document, "--namespace", "robot1")[MONITOR][SOURCE]["topic"] == topic
    assert "--namespace" in merge({"/**": document})


def test_a_high_camera_and_a_robot_without_a_lidar(merge):
    merged = merge(robot_parameters("jazzy"), "--camera-height", 2.0, "--no-lidar")
    layer = merged[GLOBAL][LAYER]
    assert layer["z_voxels"] * layer["z_resolution"] > 2.0
    assert merged[MONITOR]["lidar"]["enabled"] is False


def test_a_range_layer_is_told_not_to_mark_a_clear_way(merge):
    layer = RANGE_LAYER | {"topics": ["/depth_perception/nearest"]}
    merged = merge(changed(LOCAL, plugins=["ranges"], ranges=layer))
    assert merged[LOCAL]["ranges"]["clear_on_max_reading"] is True
    layer["topics"].append("/sonar")
    assert "would mark a clear way" in merge(changed(LOCAL, plugins=["ranges"], ranges=layer))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a: [1\n", "as if cut short"),
        (b"a: 1\na: 2\n", "duplicate key"),
        (b"a: &a {b: *a}", "nest too deeply"),
        (b"\x89PNG\x00", "unacceptable character"),
        (b"a: 1", "no parameters for local_costmap"),
        (robot_parameters("humble"), "Behind is written for humble, not jazzy"),
        (changed(LOCAL, plugins="lidar_layer"), "plugins must be a list of names"),
        (changed(LOCAL, footprint="[[0.2, 0.1], [0.2]]"), "or a footprint like"),
        (changed(LOCAL, robot_radius="22 cm"), "robot_radius must be a number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(merge, content, message):
    error = merge(content)
    assert "own.yaml" in error and message in error


def test_it_replaces_neither_its_input_nor_an_earlier_result(cli, tmp_path):
    own, out = tmp_path / "own.yaml", tmp_path / "merged.yaml"
    own.write_text(text := yaml.dump(robot_parameters("jazzy")))
    out.write_text("earlier")
    command = ("nav2-config", own, "--distro", "jazzy", "--out")
    assert "could destroy the input" in cli(*command, own, "--overwrite")[2]
    assert "pass --overwrite" in cli(*command, out)[2]
    assert (own.read_text(), out.read_text()) == (text, "earlier")
