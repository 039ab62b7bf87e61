"""The main job, outside the checkout, from what pip builds."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.files import write_picture

pytestmark = pytest.mark.full
ROOT = Path(__file__).parents[1]


def call(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(list(map(str, command)), check=True, env=environment, **options)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_a_bare_environment_runs_mono_with_its_weights(route, tmp_path, photo, mono):
    source, python = tmp_path / "source", tmp_path / "venv" / "bin" / "python"
    call("git", "clone", "--quiet", ROOT, source)
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    target = f"git+{source.as_uri()}"
    if route == "wheel":
        call(python, "-m", "pip", "wheel", "--quiet", "--no-deps", source, cwd=tmp_path)
        (target,) = tmp_path.glob("*.whl")
    call(python, "-m", "pip", "install", "--quiet", "--no-compile", target)
    shutil.rmtree(source)
    write_picture(tmp_path / "a.png", photo.rgb)
    command = (python.with_name("depth-perception"), "run", "a.png", "--save", "depth")
    call(*command, "--hfov-deg", photo.camera.hfov_deg, "--out", "out", cwd=tmp_path)
    depth = cv2.imread(str(tmp_path / "out" / "depth" / "a.png"), cv2.IMREAD_UNCHANGED)
    assert np.median(depth / 1000 / mono(photo).depth) == pytest.approx(1, abs=0.05)
    assert (tmp_path / "venv/share/depth_perception/launch/mono.launch.py").is_file()
