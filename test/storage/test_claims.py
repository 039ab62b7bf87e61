"""No command loses what was there before it."""

import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support.damage import room_for
from support.files import camera_records, random_images, write_bag, write_folder

from depth_perception import Camera
from depth_perception.errors import OutputError
from depth_perception.utils.atomic import write_file
from depth_perception.utils.claims import Claim, new_folder

CAMERA = Camera.from_hfov(96, 64, 60)
RUN = ("--backend", "passthrough", "--overwrite", "--save")
TRAIN = ("--network", "mobilenet_dilated", "--size", "tiny", "--steps", 2, "--batch-size", 2)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def frames(tmp_path):
    depth = np.full(CAMERA.shape, 2, np.float32)
    images = {f"{n}": (rgb, depth) for n, rgb in enumerate(random_images(12, CAMERA))}
    return write_folder(tmp_path / "set", CAMERA, images)


def train(cli, data, out, *flags):
    return cli("train", "--data", data, "--out", out, "--rendered-share", 0, "--no-export", *flags)


def test_drafts_take_their_places_together_or_not_at_all(tmp_path):
    def write(text):
        with Claim(overwrite=True) as claim:
            write_file(claim.file(tmp_path / "a"), text)
            write_file(claim.folder(tmp_path / "b") / "c", text * 100)

    write(b"old")
    before = snapshot(tmp_path)
    assert [path.name for path in sorted(before)] == ["a", "b", "c"]
    with room_for(100), pytest.raises(OutputError, match=f"^{tmp_path}/b/c: cannot write"):
        write(b"new")
    assert snapshot(tmp_path) == before


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    with pytest.raises(OutputError, match="exists"), Claim() as claim:  # noqa: PT012
        claim.file(tmp_path / "a").write_text("ours")
        (tmp_path / "a").write_text("theirs")
    assert (tmp_path / "a").read_text() == "theirs"


def test_a_claim_holds_against_another_process_until_that_is_killed(tmp_path):
    script = """
import sys, pathlib
from depth_perception.utils.claims import Claim
with Claim() as claim:
    (claim.folder(pathlib.Path(sys.argv[1])).parent / "half").touch()
    print(flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(OutputError, match="another run"), new_folder(tmp_path):
            pass
        other.kill()
    with new_folder(tmp_path):
        pass
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        (("run", *RUN, "depth"), "depth_camera.json"),
        (("run", *RUN, "cloud"), "cloud/"),
        (("eval", "--overwrite"), "report.html"),
        (("capture",), "/"),
        (("train", "--data"), "/"),
    ],
)
def test_two_commands_never_write_one_output(cli, frames, tmp_path, command, taken):
    with Claim() as claim:
        (claim.folder if taken.endswith("/") else claim.file)(tmp_path / "out" / taken.strip("/"))
        code, _, error = cli(*command, frames, "--out", tmp_path / "out")
    assert code == 1 and "another run is writing there" in error


@pytest.mark.parametrize("kinds", ["video", "bag", "safety", "depth,cloud"])
def test_a_full_disk_leaves_the_earlier_results(cli, frames, tmp_path, kinds):
    command = ("run", frames, "--out", out := tmp_path / "out", *RUN, kinds)
    assert cli(*command)[0] == 0
    before = snapshot(out)
    for path in (frames / "depth").iterdir():
        cv2.imwrite(str(path), np.full(CAMERA.shape, 3000, np.uint16))
    with room_for(max(len(content or "") for content in before.values()) // 2):
        code, said, error = cli(*command)
    assert (code, said) == (1, "") and error.startswith(f"error: {out}") and "cannot write" in error
    assert snapshot(out) == before


@pytest.mark.parametrize(
    ("link", "target", "kind"),
    [
        ("out/depth", "set/depth", "depth"),
        ("out/preview", "set/rgb", "preview"),
        ("out/cloud", "set", "cloud"),
        ("set/rgb", "out/preview", "preview"),
        ("set/depth/3.png", "out/depth/3.png", "depth"),
        ("set/camera.json", "out/depth_camera.json", "depth"),
    ],
)
def test_no_link_leads_an_output_onto_the_input(cli, frames, tmp_path, link, target, kind):
    link, target = tmp_path / link, tmp_path / target
    for path in (link, target):
        path.parent.mkdir(parents=True, exist_ok=True)
    if link.exists():
        link.rename(target)
    link.symlink_to(target)
    before = snapshot(tmp_path)
    code, _, error = cli("run", frames, "--out", tmp_path / "out", *RUN, kind)
    assert code == 1 and "another --out" in error and snapshot(tmp_path) == before


def test_a_bag_or_a_calibration_is_not_its_own_runs_output(cli, frames, tmp_path):
    bag = write_bag(tmp_path / "out/bag", camera_records(CAMERA, random_images(2, CAMERA)))
    (tmp_path / "alias.mcap").symlink_to(bag / "bag.mcap")
    os.link(frames / "camera.json", calibration := tmp_path / "out/depth_camera.json")
    before = snapshot(tmp_path)
    for source, *flags in (
        (bag, "bag"),
        (tmp_path / "alias.mcap", "bag"),
        (frames / "rgb", "depth", "--calibration", calibration),
        (frames, "depth"),
    ):
        error = cli("run", source, "--out", tmp_path / "out", "--overwrite", "--save", *flags)[2]
        assert "could destroy the input" in error
    assert snapshot(tmp_path) == before


def test_results_inside_the_input_folder_can_be_replaced(cli, frames):
    for _ in range(2):
        assert cli("run", frames, "--out", frames / "out", *RUN, "depth")[0] == 0


def test_export_does_not_replace_its_model(cli, tmp_path):
    (model := tmp_path / "model.onnx").write_text("trained")
    assert "could destroy the input" in cli("export", model, "--out", model, "--overwrite")[2]


@pytest.mark.parametrize("name", ["model.safetensors", "model.onnx"])
def test_train_replaces_no_model(cli, rooms, tmp_path, name):
    (model := tmp_path / name).write_text("trained")
    for flags in (TRAIN, ("--from", model)):
        code, _, error = train(cli, rooms, tmp_path, *flags)
        assert code == 1 and "replaces no model" in error
    assert snapshot(tmp_path) == {model: b"trained"}


def test_a_finished_run_is_told_from_one_on_other_data(cli, rooms, tmp_path):
    out = tmp_path / "out"
    assert train(cli, rooms, out, *TRAIN)[0] == 0
    before, moved = snapshot(out), shutil.copytree(rooms, tmp_path / "moved")
    code, said, _ = train(cli, moved, out, *TRAIN)
    assert code == 0 and "nothing was trained" in said and "saved" not in said
    cv2.imwrite(str(moved / "depth/a.png"), np.full((120, 160), 900, np.uint16))
    code, _, error = train(cli, moved, out, *TRAIN)
    assert code == 1 and "on other data" in error
    assert train(cli, rooms, out, *TRAIN, "--from", out / "model.safetensors")[0] == 1
    assert snapshot(out) == before


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("room", [20, 20_000], ids=["log", "checkpoint"])
def test_train_on_a_full_disk_says_so(cli, rooms, tmp_path, room):
    with room_for(room):
        code, _, error = train(cli, rooms, tmp_path, *TRAIN)
    assert code == 1 and "cannot write" in error.splitlines()[-1]
    assert not list(tmp_path.glob("*.safetensors"))
