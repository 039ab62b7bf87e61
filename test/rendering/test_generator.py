import pickle

import numpy as np
import pytest
import trimesh

from depth_perception import classes
from depth_perception.errors import ConfigError, InputError
from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.generator import Generator
from depth_perception.rendering.procedural.layouts import lay_out
from depth_perception.rendering.procedural.randomness import SceneRandom
from depth_perception.rendering.procedural.scene import Scene


@pytest.fixture(scope="module")
def generator(photo):
    return Generator(photos=[photo.rgb])


def test_a_seed_decides_the_picture_in_a_workers_copy_too(generator):
    first, other = (generator.picture(seed, 48, 36) for seed in (3, 4))
    again = pickle.loads(pickle.dumps(generator)).picture(3, 48, 36)
    assert (first.rgb == again.rgb).all() and (first.depth == again.depth).all()
    assert first.camera == again.camera != other.camera


@pytest.mark.parametrize(("width", "height"), [(64, 48), (45, 61)])
def test_depth_camera_and_mount_agree_on_where_the_floor_is(generator, width, height):
    floors = 0
    for seed in range(8):
        picture = generator.picture(seed, width, height, indoors_only=True)
        assert picture.rgb.shape == (height, width, 3) and picture.rgb.std() > 5
        assert np.isfinite(picture.depth).all() and picture.labels.all() and not picture.is_outdoors
        (x, y), up = picture.camera.slopes(), picture.world_from_camera[2]
        below = -(up[0] * x + up[1] * y[:, None] + up[2]) * picture.depth
        if (is_floor := picture.labels == Label.FLOOR).any():
            assert np.median(below[is_floor]) == pytest.approx(picture.mount.height, abs=1e-3)
            floors += 1
    assert floors >= 5


def test_every_kind_of_room_can_be_built_without_assets(generator):
    kinds = set()
    for seed in range(80):
        lay_out(scene := Scene(generator.catalogue, SceneRandom(seed)))
        assert scene.lights or scene.is_outdoors
        kinds |= {room.kind for room in scene.rooms}
    assert len(kinds) == 16


def test_props_join_the_things_that_lie_about(generator, tmp_path):
    trimesh.creation.box((40, 20, 10)).export(tmp_path / "brick.stl")
    *usual, prop = Generator(props=[tmp_path / "brick.stl"]).catalogue.groups["thing"]
    assert len(usual) == len(generator.catalogue.groups["thing"])
    assert 0.12 <= prop.size[0] <= 0.4 and prop.size[0] == pytest.approx(4 * prop.size[2])


def test_labels_are_nyus():
    renamed = {"MAT": "floor mat", "FRIDGE": "refrigerator"}
    renamed |= dict.fromkeys(("STRUCTURE", "FURNITURE", "PROP"), "obstacle")
    names = [renamed.get(label.name, label.name.lower().replace("_", " ")) for label in Label]
    assert names == [classes.NAMES[label] for label in Label] == list(classes.NAMES[1:])


def test_bad_arguments_are_named(generator):
    with pytest.raises(InputError, match="HxWx3 uint8"):
        Generator(photos=[np.zeros((8, 8))])
    with pytest.raises(ConfigError, match="cpu, cuda"):
        Generator(device="tpu")
    with pytest.raises(InputError, match="0x48"):
        generator.picture(0, 0, 48)
