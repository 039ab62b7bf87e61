import json

import pytest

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
    ],
)
def test_what_is_wrong_or_ambiguous_is_named_in_one_line(saved, text, cause):
    with pytest.raises(CalibrationError, match=rf"\A.*caméra #1.txt: .*{cause}.*\Z"):
        Camera.from_file(saved(text))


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
