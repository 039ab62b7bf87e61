"""The main job, outside the checkout, from what pip builds."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.files import camera_records, write_bag, write_picture

pytestmark = pytest.mark.full
ROOT = Path(__file__).parents[1]
# The Python, and the versions of the libraries, that apt installs with ROS.
UBUNTU = {
    "22.04": (
        "3.10",
        "pip==22.0.2 setuptools==59.6.0 packaging==21.3 numpy==1.21.5 scipy==1.8.0 pillow==9.0.1 "
        "coverage==6.2 pytest==6.2.5 pytest-cov==3.0.0 matplotlib==3.5.1 typing-extensions==3.10.0.2",
    ),
    "24.04": (
        "3.12",
        "pip==24.0 setuptools==68.1.2 packaging==24.0 numpy==1.26.4 scipy==1.11.4 pillow==10.2.0 "
        "coverage==7.4.4 pytest==7.4.4 pytest-cov==4.1.0 pyyaml==6.0.1 typing-extensions==4.10.0",
    ),
}


def call(*command, **options):
    hidden = ("PYTHONPATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    subprocess.run(list(map(str, command)), check=True, env=environment, **options)


def assert_gives_depth(command, folder, photo, mono):
    write_picture(folder / "a.png", photo.rgb)
    flags = ("--save", "depth", "--hfov-deg", photo.camera.hfov_deg, "--out", "out")
    call(*command, "run", "a.png", *flags, cwd=folder)
    depth = cv2.imread(str(folder / "out" / "depth" / "a.png"), cv2.IMREAD_UNCHANGED)
    assert np.median(depth / 1000 / mono(photo).depth) == pytest.approx(1, abs=0.05)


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
    assert_gives_depth([python.with_name("depth-perception")], tmp_path, photo, mono)
    assert (tmp_path / "venv/share/depth_perception/launch/mono.launch.py").is_file()


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba, for other Pythons")
@pytest.mark.parametrize("release", UBUNTU)
def test_a_workspace_builds_and_runs_over_ubuntus_packages(release, tmp_path, photo, mono):
    version, pins = UBUNTU[release]
    system, python = tmp_path / "usr/bin/python", tmp_path / ".venv/bin/python"
    install = ("-m", "pip", "install", "--quiet", "--no-compile")
    conda = ("--yes", "--quiet", "--channel", "conda-forge", "--prefix", tmp_path / "usr")
    call("micromamba", "create", *conda, f"python={version}", "pip")
    colcon = ("colcon-core", "colcon-ros", "colcon-bash", "colcon-package-selection")
    call(system, *install, *pins.split(), *colcon)
    (tmp_path / "usr/COLCON_IGNORE").touch()
    call("git", "clone", "--quiet", ROOT, source := tmp_path / "src/depth_perception")

    # As the manual says.
    call(system, "-m", "venv", "--system-site-packages", tmp_path / ".venv")
    (tmp_path / ".venv/COLCON_IGNORE").touch()
    # Ubuntu's venv starts with its own pip and setuptools.
    call(python, *install, *pins.split()[:2])
    call(python, *install, "-r", source / "requirements.txt", "numpy<2")
    call(python, "-W", "error::UserWarning", "-c", "import numba")
    call(python, "-m", "colcon", "build", "--packages-select", "depth_perception", cwd=tmp_path)
    script = tmp_path / "install/depth_perception/lib/depth_perception/depth-perception"
    sourced = ("bash", "-c", '. install/setup.bash && exec "$@"', "bash", script)
    assert_gives_depth(sourced, tmp_path, photo, mono)

    # The advice for a missing extra works as it is printed, and leaves the system's NumPy usable.
    write_bag(tmp_path / "bag", camera_records(photo.camera, [photo.rgb]))
    command = (*sourced, "run", "bag", "--save", "depth", "--out", "from_bag")
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        call(*command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    call("bash", "-c", refusal.value.stderr.partition(": run ")[2], cwd=tmp_path)
    call(*command, cwd=tmp_path)
    call(python, "-c", "import numpy, scipy.ndimage; assert numpy.__version__ < '2'")
