"""What photographs and videos say of their own lens and pixels."""

import struct

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational
from support.files import write_folder

from depth_perception import Camera
from depth_perception.config import SourceConfig
from depth_perception.errors import CalibrationError, InputError
from depth_perception.io.recordings import open_recording

HEIC = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100)
# An 18 mm lens on a sensor of 22.25 mm, with 3888x2592 pixels.
SLR = {"Make": "Maker", "FocalLength": 18.0, "FocalPlaneXResolution": IFDRational(3888000, 876)}
FIRST_DIRECTORY = ("Make", "Software", "DateTime")


def camera_of(path, **options):
    with open_recording(path, SourceConfig(**options)) as recording:
        return next(recording.entries(False)).frame().camera


def photograph(path, size, stated, tags):
    exif = Image.Exif()
    for name, value in {**tags, "ExifImageWidth": stated[0], "ExifImageHeight": stated[1]}.items():
        directory = exif if name in FIRST_DIRECTORY else exif.get_ifd(ExifTags.IFD.Exif)
        directory[ExifTags.Base[name]] = value
    Image.new("RGB", size).save(path, exif=exif)
    # Pillow reduces the fraction, and cameras do not.
    reduced, whole = struct.pack(">II", 324000, 73), struct.pack(">II", 3888000, 876)
    path.write_bytes(path.read_bytes().replace(reduced, whole))
    return path


@pytest.mark.parametrize(
    ("size", "stated", "tags"),
    [
        ((3888, 2592), (3888, 2592), {"Software": "Maker Firmware Ver.1.02"}),
        ((3888, 2592), (3888, 2592), {"Software": "Editor 2", "Make": "Canon"}),
        ((648, 432), (3888, 2592), {"Software": "Editor 2"}),
        ((648, 432), (648, 432), {"Software": "Editor 2", "FocalLengthIn35mmFilm": 29}),
    ],
)
def test_a_focal_length_that_still_holds(tmp_path, size, stated, tags):
    camera = camera_of(photograph(tmp_path / "a.jpg", size, stated, SLR | tags))
    assert camera.fx == camera.fy == pytest.approx(18 / 22.25 * size[0], rel=0.01)


@pytest.mark.parametrize(
    ("size", "stated", "tags", "cause"),
    [
        ((648, 432), (648, 432), {}, "resized"),
        ((1944, 1296), (1944, 1296), {"Software": "Editor 2"}, "resized"),
        ((1944, 1296), (1944, 1296), {"Make": "Canon"}, "resized"),
        ((1944, 1296), (1944, 1296), {"DateTime": "2020", "DateTimeOriginal": "2019"}, "resized"),
        ((432, 432), (3888, 2592), {"FocalLengthIn35mmFilm": 29}, "cropped"),
        ((648, 432), (3888, 2592), {"FocalPlaneYResolution": 2200.0}, "not square"),
    ],
)
def test_a_focal_length_that_editing_has_put_in_doubt(tmp_path, size, stated, tags, cause):
    path = photograph(tmp_path / "a.jpg", size, stated, SLR | tags)
    with pytest.raises(CalibrationError, match=f"EXIF focal length.*{cause}.*hfov_deg"):
        camera_of(path)
    assert camera_of(path, hfov_deg=60.0) == Camera.from_hfov(*size, 60)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_a_picture_whose_pixels_are_not_square_needs_a_calibration(tmp_path, name):
    Image.new("RGB", (48, 48)).save(tmp_path / name, dpi=(96, 72))
    with pytest.raises(CalibrationError, match="not square"):
        camera_of(tmp_path / name, hfov_deg=60.0)
    camera = Camera(48, 48, 30, 40, 23, 24)
    calibration = write_folder(tmp_path / "lens", camera, {}) / "camera.json"
    assert camera_of(tmp_path / name, calibration=str(calibration)) == camera


def anamorphic_video(path):
    """48x48 pixels that a player shows at 64x48."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (48, 48))
    writer.write(np.zeros((48, 48, 3), np.uint8))
    writer.release()
    data = bytearray(path.read_bytes())
    # The track's header ends with the size on the screen, in 16.16 bits.
    struct.pack_into(">II", data, data.index(b"tkhd") + 80, 64 << 16, 48 << 16)
    path.write_bytes(data)
    return path


def test_an_anamorphic_video_has_the_view_that_a_player_shows(tmp_path):
    path, shown = anamorphic_video(tmp_path / "a.mov"), Camera.from_hfov(64, 48, 63)
    calibration = write_folder(tmp_path / "lens", shown, {}) / "camera.json"
    for options in ({"hfov_deg": 63.0}, {"calibration": str(calibration)}):
        np.testing.assert_allclose(camera_of(path, **options).matrix, shown.resized(48, 48).matrix)


@pytest.mark.parametrize("name", ["a.HEIC", "a.jpg", "a"])
def test_heic_is_named_under_any_file_name(tmp_path, name):
    (tmp_path / name).write_bytes(HEIC)
    with pytest.raises(InputError, match="HEIC pictures cannot be read"):
        camera_of(tmp_path / name, hfov_deg=60.0)


def test_a_folders_heic_pictures_are_not_passed_over(tmp_path):
    for name in ("a.heic", "b.heic"):
        (tmp_path / name).write_bytes(HEIC)
    with pytest.raises(InputError, match="2 HEIC"):
        open_recording(tmp_path)
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg")
    assert "1 HEIC or AVIF pictures, such as b.heic" in open_recording(tmp_path).notes[0]
