from collections import Counter

import numpy as np
import pytest
from support.files import write_folder

from depth_perception import Camera
from depth_perception.errors import ConfigError, InputError
from depth_perception.geometry.surface import depth_to_normals
from depth_perception.training.augmentation.lens import Scene
from depth_perception.training.data.rendered import rendered_scene
from depth_perception.training.data.sources import Sources, held_out_blocks

CAMERA = Camera.from_hfov(16, 12, 60)
FRAME = (np.zeros((12, 16, 3), np.uint8), np.ones((12, 16), np.float32))


def dataset(path, count):
    return write_folder(path, CAMERA, dict.fromkeys(map(str, range(count)), FRAME))


def test_validation_is_cut_in_blocks():
    held = sorted(held_out_blocks(795, 0.08))
    assert (len(held), np.count_nonzero(np.diff(held) > 1)) == (64, 7)


def test_sources_are_drawn_by_their_shares_and_never_from_what_is_held_out(tmp_path):
    for name in "abcdef":
        dataset(tmp_path / "many" / name, 2)
    sources = Sources([dataset(tmp_path / "one", 10), tmp_path / "many"], 0.2, "3,1")
    random = np.random.default_rng(0)
    drawn = [sources.draw(random) for _ in range(2000)]
    counts = Counter(folder.path.name for folder, _ in drawn)
    assert counts["one"] == pytest.approx(1500, abs=60)
    assert set(counts) == {"one", *"abcef"}
    assert {folder.path.name for folder, _ in sources.each[1].validation} == {"d"}
    assert {index for _, index in sources.each[0].validation} == {4, 5}
    assert not set(drawn) & set(sources.each[0].validation)


@pytest.mark.parametrize("shares", ["1,2", "x", "0", "nan", "-1"])
def test_wrong_shares_are_refused(tmp_path, shares):
    with pytest.raises(ConfigError, match="one for each"):
        Sources([dataset(tmp_path, 3)], 0.1, shares)


def test_wrong_folders_are_named(tmp_path):
    with pytest.raises(InputError, match="no pictures here"):
        Sources([tmp_path], 0.1)
    with pytest.raises(InputError, match="no such folder"):
        Sources([tmp_path / "none"], 0.1)
    with pytest.raises(InputError, match="at least two frames"):
        Sources([dataset(tmp_path / "one", 1)], 0.1)


@pytest.mark.parametrize("seed", range(6))
def test_a_rendered_room_has_a_flat_floor_in_the_photographs_floor_colour(seed):
    camera = Camera.from_hfov(160, 120, 60)
    rgb, labels = np.full((120, 160, 3), (0, 0, 150), np.uint8), np.ones((120, 160), np.uint8)
    rgb[60:], labels[60:] = (150, 0, 0), 2
    depth = np.full((120, 160), 2, np.float32)
    photograph = Scene(camera, rgb, camera, depth, depth_to_normals(depth, camera), labels)
    room = rendered_scene(112, 84, lambda: photograph, [], np.random.default_rng(seed))
    assert np.isfinite(room.depth).all() and 30 <= room.camera.hfov_deg <= 120
    floor, wall = room.labels == 2, room.labels == 1
    assert (room.rgb[floor, 0] > 40).all() and not room.rgb[floor, 2].any()
    assert not room.rgb[wall, 0].any()
    if floor.mean() > 0.05:
        x, y = room.camera.slopes()
        up = np.nanmedian(room.normals[floor], axis=0)
        heights = -(up[0] * x + up[1] * y[:, None] + up[2]) * room.depth
        assert np.ptp(heights[floor]) < 0.005
