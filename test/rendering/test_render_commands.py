import json
import zipfile

import cv2
import numpy as np
import pytest
import trimesh

from depth_perception.config import SourceConfig
from depth_perception.io.recordings.folder import Folder
from depth_perception.rendering import dataset
from depth_perception.rendering.assets import storage
from depth_perception.rendering.generator import Generator
from depth_perception.utils.claims import Claim
from depth_perception.utils.images import encode_picture, read_unchanged

# The first scenes of this seed are both indoors and outdoors.
SEED = 5
SMALL = ("--seed", SEED, "--width", 32, "--height", 24, "--views", 2)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def assets(tmp_path):
    """One textured cube, as a sofa."""
    cube = trimesh.creation.box()
    model = storage.PackedModel(
        storage.Description("Sofa", "Living room", "", "", size=(2, 1, 0.8)),
        [storage.Part(texture=0, faces=12)],
        [storage.Spot(0, 0, 0.8, 0.2, 1)],
        (cube.vertices + 0.5) * storage.VERTEX_STEPS,
        cube.faces,
        np.arange(72).reshape(12, 3, 2),
    )
    texture = encode_picture(np.full((4, 4, 3), 99, np.uint8), ".png")
    storage.save_assets(
        saved := storage.Assets([model], [texture], {"wood": [0]}), tmp_path / "assets"
    )
    return tmp_path / "assets", saved


def test_assets_come_back_as_they_were_saved(assets):
    folder, saved = assets
    loaded = storage.load_assets(folder)
    assert (loaded.textures, loaded.surfaces) == (saved.textures, saved.surfaces)
    for name, value in vars(saved.models[0]).items():
        np.testing.assert_equal(getattr(loaded.models[0], name), value)
    assert [model.size for model in Generator(folder).catalogue.groups["sofa"]] == [(2, 1, 0.8)]


def test_the_folders_open_with_the_reader_and_hold_the_generators_depth(cli, tmp_path):
    assert cli("render", "scenes", *SMALL, "--count", 9, "--out", tmp_path)[0] == 0
    generator, count = Generator(), 0
    for name in ("indoors", "outdoors"):
        folder = Folder(tmp_path / name, SourceConfig())
        assert json.loads((tmp_path / name / "camera.json").read_text())["exact_depth"] is True
        mounts = np.loadtxt(tmp_path / name / "mounts.txt", usecols=(1, 2, 3), ndmin=2)
        for item, mount in zip(folder.items, mounts, strict=True):
            scene, view = map(int, item.name.split("_"))
            picture, frame = (
                generator.views(SEED, scene, 32, 24, 2)[view],
                folder.load(item, True).frame,
            )
            assert frame.camera == picture.camera and picture.is_outdoors == (name == "outdoors")
            np.testing.assert_allclose(frame.depth, picture.depth.clip(max=65), atol=6e-4)
            np.testing.assert_allclose(mount, picture.mount, atol=0.006)
            assert (read_unchanged(item.labels) == picture.labels).all()
            count += 1
    assert count == 9
    assert max(read_unchanged(path).max() for path in tmp_path.glob("outdoors/depth/*")) == 65000


def test_an_interrupted_run_resumes_to_the_same_files(cli, tmp_path, monkeypatch, assets, rooms):
    command = ("render", "scenes", *SMALL, "--assets", assets[0], "--photos", rooms, "--count", 5)
    assert cli(*command, "--out", tmp_path / "whole")[0] == 0
    out, write_file = tmp_path / "parts", dataset.write_file

    def interrupt_the_fourth(path, content):
        if path.suffix == ".jpg" and len(list(out.rglob("*.jpg"))) == 3:
            raise KeyboardInterrupt
        write_file(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(dataset, "write_file", interrupt_the_fourth)
        assert cli(*command, "--out", out)[0] == 130
    folders = [Folder(path.parent, SourceConfig()) for path in out.glob("*/camera.json")]
    assert len([folder.load(item, True) for folder in folders for item in folder.items]) == 3
    with (out / "journal.jsonl").open("a") as journal:
        journal.write('{"id": "0000')
    assert cli(*command, "--out", out)[0] == 0
    assert contents(out) == contents(tmp_path / "whole")


def test_other_data_is_never_touched(cli, tmp_path):
    command = ("render", "scenes", *SMALL, "--count", 1, "--out")
    assert cli(*command, tmp_path / "run")[0] == 0
    before = contents(tmp_path)
    assert "is not empty" in cli(*command, tmp_path)[2]
    assert "a different choice of seed" in cli(*command, tmp_path / "run", "--seed", 99)[2]
    with Claim() as claim:
        claim.folder(tmp_path / "run")
        assert "another run" in cli(*command, tmp_path / "run", "--count", 2)[2]
    assert contents(tmp_path) == before


def test_photographs_kept_for_testing_are_not_used(cli, tmp_path, photo):
    (tmp_path / "a.png").write_bytes(encode_picture(photo.rgb, ".png"))
    (tmp_path / "b.png").write_text("This would not decode.")
    command = ("render", "scenes", *SMALL, "--count", 1, "--photos", tmp_path)
    assert "b.png: not an image" in cli(*command, "--out", tmp_path / "out")[2]
    (tmp_path / "train.txt").write_text("a")
    assert cli(*command, "--out", tmp_path / "out")[0] == 0


def test_bad_input_is_explained_and_leaves_nothing(cli, tmp_path, assets, monkeypatch):
    def error(*arguments):
        code, _, message = cli("render", *arguments, "--out", tmp_path / "out")
        assert code == 1 and not (tmp_path / "out").exists()
        return message

    folder, saved = assets
    assert "count is 0" in error("scenes", "--count", 0)
    assert "no such folder" in error("scenes", "--photos", tmp_path / "absent")
    assert "`render assets` makes them" in error("scenes", "--assets", tmp_path)
    assert "no Sweet Home 3D library" in error("assets", folder)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT", 2)
        storage.save_assets(saved, folder)
    assert "has format 2" in error("scenes", "--assets", folder)
    (folder / "models.npz").write_bytes((folder / "models.npz").read_bytes()[:300])
    assert "damaged" in error("scenes", "--assets", folder)


@pytest.mark.full
def test_assets_are_built_from_a_furniture_library(cli, tmp_path):
    for module in ("open3d", "fast_simplification"):
        pytest.importorskip(module)
    catalogue = "".join(
        f"name#{n}={name}\ncategory#{n}=Bedroom\ncreator#{n}=Tester\nmodel#{n}=/{name}.obj\n"
        f"width#{n}=120\ndepth#{n}=50\nheight#{n}=80\n"
        for n, name in enumerate(("Chest", "Ball", "Absent"))
    )
    with zipfile.ZipFile(tmp_path / "Scopia.sh3f", "w") as library:
        library.writestr("PluginFurnitureCatalog.properties", catalogue)
        chest = trimesh.creation.box().export(file_type="obj")
        library.writestr("Chest.obj", f"mtllib oak.mtl\nusemtl oak\n{chest}")
        library.writestr("oak.mtl", "newmtl oak\nmap_Kd oak.png")
        library.writestr(
            "oak.png", cv2.imencode(".png", np.zeros((9, 9, 3), np.uint8))[1].tobytes()
        )
        library.writestr("Ball.obj", trimesh.creation.icosphere(5).export(file_type="obj"))
    code, _, notes = cli("render", "assets", tmp_path, "--out", tmp_path / "built")
    assert code == 0 and "left out Absent" in notes
    built = storage.load_assets(tmp_path / "built")
    chest, ball = built.models
    assert chest.description.size == (1.2, 0.5, 0.8) and built.surfaces == {"wood": [0]}
    assert chest.spots and {spot.z for spot in chest.spots} == {0.8}
    assert 9000 < len(ball.triangles) <= 10000
    credits = (tmp_path / "built" / "CREDITS.md").read_text()
    assert "CC BY 3.0" in credits and "| Chest | Tester | Scopia |" in credits
