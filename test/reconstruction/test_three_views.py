import dataclasses
import json

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image
from support.files import write_picture
from support.turntable import CAMERA, HOOK, boxes_mesh, triplet

from depth_perception.errors import InputError
from depth_perception.evaluation.shape_metrics import iou
from depth_perception.geometry.mesh import Mesh
from depth_perception.geometry.poses import orbit_pose, rotation_pose
from depth_perception.geometry.voxels import Cube, coarsened, mesh_to_voxels
from depth_perception.reconstruction.config import MethodConfig, RigConfig
from depth_perception.reconstruction.three_views import inputs
from depth_perception.reconstruction.three_views.hull import Hull
from depth_perception.reconstruction.three_views.methods import load_method
from depth_perception.reconstruction.three_views.photographs import Photograph
from depth_perception.reconstruction.three_views.rig import fit_rig
from depth_perception.reconstruction.three_views.silhouettes import find_silhouette
from depth_perception.reconstruction.three_views.triplets import Triplet
from depth_perception.rendering.mesh_files import read_mesh


@pytest.fixture(scope="module")
def hook():
    return triplet()


@pytest.fixture
def pictures(hook, tmp_path):
    hook.save(tmp_path)
    return [tmp_path / f"{name}.png" for name in "abc"]


def photographs(views):
    return [Photograph(view.camera, view.rgb, view.mask) for view in views]


def likeness(mesh, hook):
    found = mesh_to_voxels(Mesh(np.array(mesh.vertices), np.array(mesh.faces)), Cube(), 128)
    return iou(coarsened(found, 32), coarsened(hook.voxels, 32))


def test_the_hull_holds_the_object_and_the_shipped_model_is_nearer_to_it(hook):
    hull, truth = Hull(hook.views, Cube()), coarsened(hook.voxels, 32)
    carved, learnt = (load_method(MethodConfig(method=name))(hull) for name in ("hull", "pix2vox"))
    assert carved.voxels()[truth].mean() > 0.99
    assert 0.6 < iou(carved.voxels(), truth) < iou(learnt.voxels(), truth) - 0.05
    assert learnt.voxels(128).shape == (128, 128, 128)


def test_the_hulls_front_lies_before_the_surface_and_a_mirror_mirrors_everything(hook):
    hull, mirrored = (Hull(each.views, Cube()) for each in (hook, hook.mirrored()))
    gaps = inputs.true_relief(hull) - inputs.depth_to_relief(hull, hull.front_depths())
    assert np.nanpercentile(gaps, 2) > -0.015 and np.nanmedian(gaps) < 0.1
    np.testing.assert_allclose(mirrored.distances(32), hull.distances(32)[:, ::-1], atol=0.7)


@pytest.mark.parametrize(
    ("order", "turn"), [((0, 1, 2), "clockwise"), ((0, 2, 1), "anticlockwise")]
)
def test_the_rig_is_found_from_silhouettes(order, turn):
    # The camera is aimed well off the turntable's axis.
    aim = rotation_pose([0.04, 0.07, 0])
    views = triplet(poses=[orbit_pose(120 * index, 32, 3.2) @ aim for index in order]).views
    rig = fit_rig(photographs(views), RigConfig())
    assert (rig.turn, rig.elevation_deg) == (turn, pytest.approx(32, abs=3))


def test_a_camera_carried_by_hand_still_gives_the_whole_object(hook):
    shakes = [(24, 2.7, 0.03, -0.05), (27, 3.0, -0.02, 0.04), (22, 2.85, 0, 0.06)]
    poses = [
        orbit_pose(120 * index, elevation, distance) @ rotation_pose([tilt, pan, 0])
        for index, (elevation, distance, tilt, pan) in enumerate(shakes)
    ]
    hull = Hull.tight(fit_rig(photographs(triplet(poses=poses).views), RigConfig()).views)
    mesh = load_method(MethodConfig(method="hull"))(hull).mesh().normalised()
    assert iou(mesh_to_voxels(mesh, Cube(), 32), coarsened(hook.voxels, 32)) > 0.5


def test_unrelated_pictures_are_refused(hook):
    views = photographs(hook.views)
    flat = np.zeros(CAMERA.shape, bool)
    flat[105:135, 145:175] = True
    with pytest.raises(InputError, match="disagree"):
        fit_rig([*views[:2], dataclasses.replace(views[2], mask=flat)], RigConfig())


@pytest.mark.parametrize("backdrop", [(235, 235, 230), (30, 160, 60), (8, 8, 8)])
@pytest.mark.parametrize("paint", [(200, 60, 40), (170, 170, 170)])
def test_a_silhouette_ignores_noise_falling_light_jpeg_and_a_soft_shadow(hook, backdrop, paint):
    mask = hook.views[0].mask
    y, x = np.indices(mask.shape)
    light = 1 - 0.15 * ((x - 150) ** 2 + (y - 100) ** 2) / 200**2
    shadow = cv2.GaussianBlur(1.0 * (np.hypot((x - 190) / 3, y - 195) < 14), (0, 0), 9)
    image = np.where(mask[..., None], paint, (light * (1 - 0.25 * shadow))[..., None] * backdrop)
    image = (image + np.random.default_rng(0).normal(0, 2, image.shape)).clip(0, 255)
    image = cv2.imdecode(cv2.imencode(".jpg", image.astype(np.uint8))[1], cv2.IMREAD_COLOR)
    assert iou(find_silhouette(image, ""), mask) > 0.9


def test_the_command_writes_a_closed_coloured_mesh_in_every_format(cli, hook, pictures, tmp_path):
    meshes = {}
    for suffix in ("ply", "glb", "stl", "obj"):
        out = tmp_path / f"my thing.{suffix}"
        assert cli("reconstruct", "object", *pictures, "--out", out, "--size", 0.2)[0] == 0
        meshes[suffix] = trimesh.load(out, force="mesh")
        assert meshes[suffix].extents.max() == pytest.approx(0.2) and meshes[suffix].volume > 0
    assert meshes["ply"].is_watertight and likeness(meshes["ply"].apply_scale(5), hook) > 0.65
    assert meshes["glb"].extents.argmax() == 1
    colours = meshes["ply"].visual.vertex_colors[:, :3]
    expected = np.concatenate([view.rgb[view.mask] for view in hook.views])
    np.testing.assert_allclose(colours.mean(0), expected.mean(0), atol=15)


def test_voxels_and_clouds(cli, pictures, tmp_path):
    command = ("reconstruct", "object", *pictures, "--method", "hull", "--out")
    assert cli(*command, tmp_path / "grid.npy", "--resolution", 64)[0] == 0
    assert cli(*command, tmp_path / "grid.ply", "--resolution", 64, "--kind", "voxels")[0] == 0
    assert cli(*command, tmp_path / "cloud.glb", "--kind", "cloud")[0] == 0
    grid = np.load(tmp_path / "grid.npy")
    assert (grid.shape, grid.sum()) == (
        (64, 64, 64),
        len(trimesh.load(tmp_path / "grid.ply").vertices),
    )
    (cloud,) = trimesh.load(tmp_path / "cloud.glb").geometry.values()
    assert isinstance(cloud, trimesh.PointCloud)


def test_masks_transparency_and_large_pictures_agree(cli, hook, tmp_path, photo):
    for name, view in zip("abc", hook.views, strict=True):
        cluttered = np.where(view.mask[..., None], view.rgb, cv2.resize(photo.rgb, (320, 240)))
        write_picture(tmp_path / f"{name}.jpg", cv2.resize(cluttered, (2560, 1920)))
        # A mask that was saved as JPEG has a haze round its edge.
        write_picture(tmp_path / f"{name}_mask.jpg", view.mask * np.uint8(255))
        Image.fromarray(np.dstack([cluttered, view.mask * np.uint8(255)])).save(
            tmp_path / f"{name}.png"
        )
    jpegs, masks, pngs = (sorted(tmp_path.glob(name)) for name in ("?.jpg", "*_mask.jpg", "?.png"))
    command = ("reconstruct", "object", "--method", "hull", "--out")
    assert "not plain" in cli(*command, tmp_path / "0.npy", *jpegs)[2]
    assert cli(*command, tmp_path / "1.npy", *jpegs, "--masks", *masks)[0] == 0
    assert cli(*command, tmp_path / "2.npy", *pngs)[0] == 0
    assert iou(np.load(tmp_path / "1.npy"), np.load(tmp_path / "2.npy")) > 0.9


def test_bad_input_is_named_and_loses_nothing(cli, pictures, tmp_path):
    out = tmp_path / "thing.ply"
    out.write_text("earlier")
    write_picture(blank := tmp_path / "blank.png", np.full((240, 320, 3), 250, np.uint8))
    write_picture(black := tmp_path / "black.png", np.zeros((240, 320), np.uint8))
    cases = {
        "and not 2": pictures[:2],
        "and not 4": [*pictures, blank],
        "blank.png: the silhouette is empty": [*pictures[:2], blank],
        "black.png: the silhouette is empty": [*pictures, "--masks", black, black, black],
        "runs off the picture": [*pictures, "--masks", blank, blank, blank],
        "a mask for each": [*pictures, "--masks", black],
        "reconstruct data MESHES --out triplets && depth-perception train --network zgan": [
            *pictures,
            "--method",
            "zgan",
        ],
    }
    for text, arguments in cases.items():
        code, _, error = cli("reconstruct", "object", *arguments, "--out", out, "--overwrite")
        assert code == 1 and text in error
    assert "exists" in cli("reconstruct", "object", *pictures, "--out", out)[2]
    assert "must end in" in cli("reconstruct", "object", *pictures, "--out", tmp_path / "a.txt")[2]
    assert out.read_text() == "earlier"


@pytest.mark.parametrize("suffix", ["ply", "obj", "stl", "off", "glb"])
def test_meshes_are_read_and_broken_ones_refused(tmp_path, suffix):
    mesh, path = boxes_mesh(HOOK[:1]), tmp_path / f"box.{suffix}"
    trimesh.Trimesh(mesh.vertices, mesh.triangles).export(path)
    assert read_mesh(path).vertices.shape == (8, 3)
    for content in (b"", b"not a mesh\n" * 20, path.read_bytes()[:130]):
        path.write_bytes(content)
        with pytest.raises(InputError, match=path.name):
            read_mesh(path)


def test_a_triplet_survives_its_folder_and_another_format_is_refused(hook, tmp_path):
    hook.save(tmp_path)
    loaded = Triplet.load(tmp_path)
    np.testing.assert_array_equal(loaded.voxels, hook.voxels)
    np.testing.assert_allclose(loaded.views[2].depth, hook.views[2].depth, atol=6e-4)
    np.testing.assert_allclose(loaded.views[2].projection, hook.views[2].projection)
    rig = tmp_path / "rig.json"
    rig.write_text(json.dumps(json.loads(rig.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="format 2"):
        Triplet.load(tmp_path)


@pytest.mark.full
def test_the_builder_is_seeded_and_checks_every_mesh_first(cli, tmp_path):
    meshes = tmp_path / "meshes"
    (meshes / "parts").mkdir(parents=True)
    mesh = boxes_mesh(HOOK)
    trimesh.Trimesh(40 * mesh.vertices + 7, mesh.triangles).export(meshes / "parts" / "hook.stl")
    for out in ("one", "two"):
        assert cli("reconstruct", "data", meshes, "--out", tmp_path / out, "--triplets", 2)[0] == 0
    one, two = (Triplet.load(tmp_path / out / "parts/hook.stl/001") for out in ("one", "two"))
    np.testing.assert_array_equal(one.views[1].rgb, two.views[1].rgb)
    assert (Hull(one.views, Cube()).fine[one.voxels] > -2).mean() > 0.995
    assert "not empty" in cli("reconstruct", "data", meshes, "--out", tmp_path / "one")[2]
    (meshes / "z.ply").write_text("ply\n")
    assert "z.ply" in cli("reconstruct", "data", meshes, "--out", tmp_path / "three")[2]
    assert not (tmp_path / "three").exists()
