from collections import Counter

import numpy as np
import pytest
from support.files import write_folder

from depth_perception import Camera
from depth_perception.errors import ConfigError, InputError
from depth_perception.training.data.rendered import RenderedRooms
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


def test_with_no_share_held_out_every_folder_trains(tmp_path):
    for name in "abcdef":
        dataset(tmp_path / name, 2)
    (source,) = Sources([tmp_path], 0).each
    assert (sum(map(len, source.training)), source.validation) == (12, [])


def test_a_rendered_rooms_normals_and_depth_describe_one_flat_floor():
    rooms = RenderedRooms([FRAME[0]], [])
    scenes = [rooms.scene(seed, 112, 84) for seed in range(8)]
    with_floor = [room for room in scenes if (room.labels == 2).mean() > 0.1]
    assert len(with_floor) >= 3 and all(room.is_exact for room in scenes)
    for room in with_floor:
        floor, (x, y) = room.labels == 2, room.camera.slopes()
        up = np.nanmedian(room.normals[floor].astype(float), axis=0)
        heights = -(up[0] * x + up[1] * y[:, None] + up[2]) * room.depth
        assert np.subtract(*np.quantile(heights[floor], [0.8, 0.2])) < 0.01
