import contextlib
import json
import re

import pytest
import yaml

from depth_perception import Camera
from depth_perception.camera.calibration import Calibration
from depth_perception.errors import CalibrationError

PINHOLE = Camera(640, 480, 500, 510, 321.5, 236)
DISTORTED = Camera(640, 480, 500, 510, 321.5, 236, "plumb_bob", (-0.2, 0.05, 1e-5, 0))
ROS = """image_width: 640
image_height: 480
camera_matrix:
  rows: 3
  cols: 3
  data: [500., 0, 321.5, 0, 510, 236, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.05, 1e-05, 0, 0]
projection_matrix:
  rows: 3
  cols: 4
  data: [450, 0, 320, 0, 0, 450, 240, 0, 0, 0, 1, 0]
"""
KALIBR = """cam0:
  camera_model: pinhole
  intrinsics: [500, 510, 321.5, 236]
  distortion_model: radtan
  distortion_coeffs: [-0.2, 0.05, 1.0e-05, 0]
  resolution: [640, 480]
"""
OPENCV = "%YAML:1.0\n---\n" + ROS.replace("matrix:", "matrix: !!opencv-matrix").replace(
    "distortion_model: plumb_bob\n", ""
)
INI = """# oST version 5.0 parameters
[image]
width
640
height
480
[narrow_stereo/left]
camera matrix
500 0 321.5
0 510 236
0 0 1
distortion
-0.2 0.05 0.00001 0 0
"""
FLAT = {"width": 640, "height": 480, "fx": 500, "fy": 510, "cx": 321.5, "cy": 236}
PLAIN = yaml.safe_dump(FLAT)
NESTED_ALIASES = "n0: &n0 [1, 1]\n" + "".join(
    f"n{n + 1}: &n{n + 1} [*n{n}, *n{n}, *n{n}]\n" for n in range(30)
)
ECHO = yaml.safe_dump(
    {
        "header": {"frame_id": "optical"},
        "height": 480,
        "width": 640,
        "distortion_model": "plumb_bob",
        "d": [-0.2, 0.05, 1e-5, 0.0, 0.0],
        "k": [500, 0, 321.5, 0, 510, 236, 0, 0, 1],
        "r": [1, 0, 0, 0, 1, 0, 0, 0, 1],
        "p": [450, 0, 320, 0, 0, 450, 240, 0, 0, 0, 1, 0],
        "binning_x": 0,
        "binning_y": 0,
        "roi": {"x_offset": 160, "y_offset": 120, "height": 240, "width": 320, "do_rectify": False},
    },
    sort_keys=False,
)
FORMATS = {
    "ros": (ROS, DISTORTED),
    "opencv": (OPENCV, DISTORTED),
    "kalibr": (KALIBR, DISTORTED),
    "ini": (INI, DISTORTED),
    "camera.json": (json.dumps(FLAT, indent="\t"), PINHOLE),
    "open3d": (
        '{"width": 640, "height": 480, "intrinsic_matrix": [500, 0, 0, 0, 510, 0, 321.5, 236, 1]}',
        PINHOLE,
    ),
    "topic echo": (
        "width: 640\nheight: 480\nk: [500, 0, 321.5, 0, 510, 236, 0, 0, 1]\nd: []\n---\n",
        PINHOLE,
    ),
}
HABITS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "float sizes": lambda text: text.replace("640", "640.0"),
    "from a web page": lambda text: f"```yaml\n{text}\n```\n".replace(" ", "\u00a0").replace(
        "-0.2", "\u22120.2"
    ),
    "blank lines": lambda text: "\n" + text.replace("\n", "  \n") + "\n\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "my caméra #1.txt").write_bytes(text.encode())
        return path

    return save


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_however_it_was_saved(saved, name, habit):
    text, camera = FORMATS[name]
    assert Camera.from_file(saved(HABITS[habit](text))) == camera


def test_a_rectified_image_takes_the_projection_matrix(saved):
    assert Camera.from_calibration(Calibration(saved(ROS)), rectified=True) == Camera(
        640, 480, 450, 450, 320, 240
    )


def test_one_camera_of_a_rig_is_picked_by_name(saved):
    path = saved(KALIBR + KALIBR.replace("cam0", "cam1").replace("radtan", "equidistant"))
    with pytest.raises(CalibrationError, match="cam0, cam1"):
        Camera.from_file(path)
    assert Camera.from_file(f"{path}#cam1").distortion_model == "equidistant"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a calibration"),
        ("a: [", "not valid"),
        (ROS.replace("image_width: 640\n", ""), "image_width"),
        (ROS.replace("321.5", "321,5"), "decimals need a point"),
        (ROS.replace("0.05", "0,05"), "decimals need a point"),
        (ROS.replace("500.", "0"), "not calibrated"),
        (ROS + "image_width: 1280\n", "twice"),
        (ROS[: ROS.index("distortion_coefficients")], "no coefficients"),
        (OPENCV.replace("1e-05, 0, 0", "1e-05, 0"), "fisheye"),
        (KALIBR.replace("pinhole", "omni"), "omni"),
        (PLAIN + "RadialDistortion: [-0.2, 0.05]", "RadialDistortion looks like distortion"),
        (PLAIN + "lens: {k1: -0.2, k2: 0.05}", "lens.k1 looks like distortion"),
        (PLAIN + "distortion: {a: -0.2}", "has a, which is not understood"),
        (PLAIN + "k1: -0.2\nk2: 0.1\nk3: 0.1\nk4: 0.1", "fisheye"),
        (PLAIN + "k1: -0,2", "k1 is not made of numbers"),
        (PLAIN + "dist: [-0.2, 0.05, 0.01]", "3 distortion coefficients"),
        (PLAIN + "dist: [-0.2, 0, 0, 0, 0]\nk1: -0.3", "twice"),
        (PLAIN + "xi: 1.2\nk1: -0.3", "omnidirectional"),
        (PLAIN + "model: fisheye\nk1: -0.3\np1: 0.01", "not supported"),
        (PLAIN + "a: &a [*a]", "aliases"),
        (PLAIN + NESTED_ALIASES + "d: *n30", "aliases"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named_in_one_line(saved, text, cause):
    with pytest.raises(CalibrationError, match=rf"\A.*caméra #1.txt: .*{cause}.*\Z"):
        Camera.from_file(saved(text))


@pytest.mark.parametrize(
    "lens",
    [
        "dist_coeff: [-0.2, 0.05, 1e-5, 0, 0]",
        "distCoeffs: [[-0.2], [0.05], [1e-5], [0], [0]]",
        "Distortion-Parameters: {k1: -0.2, k2: 0.05, p1: 1e-5, p2: 0}",
        "coeffs: [-0.2, 0.05, 1e-5, 0, 0]\nmodel: Brown Conrady",
        "k1: -0.2\nk2: 0.05\np1: 1e-5\nfocus_distance: 2",
        "D: [-0.2, 0.05, 1e-5, 0, 0]\nP1: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]\ndist_std: 0.1",
        "usual: &usual {d: [-0.2, 0.05, 1e-5, 0, 0], fx: 1}\n<<: *usual",
    ],
)
def test_distortion_however_it_is_spelt(saved, lens):
    assert Camera.from_file(saved(PLAIN + lens)) == DISTORTED


@pytest.mark.parametrize(
    "kind", ["camera_model: OPENCV_FISHEYE", "fisheye: true", "lens_model: equi"]
)
def test_a_fisheyes_coefficients_keep_their_own_order(saved, kind):
    camera = Camera.from_file(saved(f"{PLAIN}{kind}\nk1: 0.1\nk2: 0.2\nk3: 0.3\nk4: 0.4"))
    assert (camera.distortion_model, camera.distortion) == ("equidistant", (0.1, 0.2, 0.3, 0.4))


@pytest.mark.parametrize(
    "rest",
    ["radial: [0, 0.0e-3]", "distortion_model: plumb_bob\nd: []", "undistorted_size: [600, 400]"],
)
def test_a_lens_with_no_distortion(saved, rest):
    assert Camera.from_file(saved(PLAIN + rest)) == PINHOLE


@pytest.mark.parametrize(
    ("text", "rectified"),
    [
        ("camera_name: left\n" + ROS, False),
        ("camera_name: left\n" + ROS, True),
        (OPENCV, False),
        (KALIBR, False),
        (INI, False),
        (
            ECHO.replace("160", "0")
            .replace("120", "0")
            .replace("t: 240", "t: 0")
            .replace("h: 320", "h: 0"),
            True,
        ),
        (json.dumps(FLAT | {"k1": -0.2}), False),
    ],
)
def test_a_file_cut_anywhere_gives_the_same_camera_or_none(saved, text, rectified):
    def read(part):
        return Camera.from_calibration(Calibration(saved(part)), rectified=rectified)

    whole = read(text)
    for length in range(len(text)):
        with contextlib.suppress(CalibrationError):
            assert read(text[:length]) == whole, text[:length]


def test_a_saved_camera_info_keeps_its_roi(saved):
    assert Camera.from_file(saved(ECHO)) == DISTORTED.cropped(160, 120, 320, 240)
    binned = Camera.from_file(saved(re.sub(r"(binning_.): 0", r"\1: 2", ECHO)))
    assert (binned.shape, binned.fx) == ((120, 160), 250)
    with pytest.raises(CalibrationError, match="roi is not whole"):
        Camera.from_file(saved(ECHO[: ECHO.index("  width: 320")]))


def test_utf_16_as_powershell_redirects_it(tmp_path):
    (tmp_path / "info.yaml").write_text(ROS, "utf-16")
    assert Camera.from_file(tmp_path / "info.yaml") == DISTORTED


def test_a_calibration_named_by_its_url(tmp_path, monkeypatch):
    path = tmp_path / "share" / "robot" / "my rig.yaml"
    path.parent.mkdir(parents=True)
    path.write_text(KALIBR + KALIBR.replace("cam0", "cam1").replace("500", "400"))
    monkeypatch.setenv("ROS_HOME", str(path.parent))
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path / 'other'}:{tmp_path}")
    urls = (
        f"file://{path}",
        path.as_uri(),
        "file://${ROS_HOME}/my rig.yaml",
        "package://robot/my rig.yaml",
    )
    assert [Camera.from_file(f"{url}#cam1").fx for url in urls] == [400] * 4


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "width", "fx", "model", "first"),
    [
        ("equidistant_jetbot_ost.yaml", 1280, 653.57443, "equidistant", 0.000249),
        ("image_common_calib5.ini", 640, 369.344588, "plumb_bob", 0.189544),
        ("raspicam_camerav2_1280x960.yaml", 1280, 999.46117, "plumb_bob", 0.1644275),
        ("raspicam_camerav2_410x308.yaml", 410, 322.07041, "plumb_bob", 0.1639958),
        ("rational_2880x1860.yaml", 2880, 1501.92783, "rational_polynomial", 0.3278506),
        ("rtabmap_euroc_left.yaml", 752, 458.654, "plumb_bob", -0.2834081),
    ],
)
def test_real_files(data, name, width, fx, model, first):
    camera = Camera.from_file(data / "calibrations" / name)
    assert (camera.width, camera.fx, camera.distortion[0]) == pytest.approx((width, fx, first))
    assert camera.distortion_model == model
