import functools
import gc
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import settings
from support.files import write_folder
from support.turntable import HOOK, triplet

from depth_perception import Camera, Frame, load_backend
from depth_perception.cli import main
from depth_perception.ros.dds import isolate

isolate()
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    # Random domains could coincide, and then one worker's nodes would be heard by another's tests.
    os.environ["ROS_DOMAIN_ID"] = str(50 + (os.getppid() + int(worker.removeprefix("gw"))) % 52)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as failed.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes every test of a trained network, so that each is trained only once."""
    for item in items:
        if "trained" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("trained"))


def pytest_collection_finish():
    """Tracing and compiling make many objects, and each collection would go through all of torch."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def data():
    """The public datasets, for tests marked `full`."""
    folder = Path(os.environ.get("DATA", "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no datasets in {folder}: set DATA")
    return folder


@pytest.fixture(scope="session")
def photo():
    """A real 640x480 photograph with its camera."""
    rgb = np.ascontiguousarray(skimage.data.stereo_motorcycle()[0][:480, :640])
    return Frame(Camera(640, 480, 994.978, 994.978, 311.193, 254.877), rgb)


@pytest.fixture(scope="session")
def mono():
    return load_backend("mono")


@pytest.fixture
def cli(capsys):
    """Run a command in this process; give its exit code, output and error output."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def rooms(tmp_path_factory, photo):
    """A tiny training set, whose depth falls from 4 m at the top to 2 m, with a hole."""
    rgb, depth = (
        cv2.resize(photo.rgb, (160, 120)),
        np.linspace(4, 2, 120, dtype=np.float32)[:, None] * np.ones(160, np.float32),
    )
    depth[50:70, 50:70] = np.nan
    return write_folder(
        tmp_path_factory.mktemp("rooms"),
        photo.camera.resized(160, 120),
        dict.fromkeys("abcd", (rgb, depth)),
    )


@pytest.fixture(scope="session")
def triplets(tmp_path_factory):
    root = tmp_path_factory.mktemp("triplets")
    for name, solids in {"hook": HOOK, "post": HOOK[:2]}.items():
        triplet(solids).save(root / name / "000")
    return root


@pytest.fixture(scope="session")
def trained(rooms, tmp_path_factory):
    """The folder of a tiny network's run on `rooms`, by its name. Each is trained and exported once."""

    @functools.cache
    def train(network):
        out = tmp_path_factory.mktemp(network)
        flags = ("--size", "tiny", "--steps", 60, "--batch-size", 2, "--learning-rate", 0.01)
        command = ("train", "--network", network, "--data", rooms, "--out", out, *flags)
        assert main([*map(str, command), "--rendered-share", "0"]) == 0
        return out

    return train
