import cv2
import numpy as np
import pytest

from depth_perception.utils.images import read_mask

DISC = cv2.circle(np.zeros((60, 80), np.uint8), (40, 30), 17, 1, cv2.FILLED)
LABELS = DISC * np.arange(1, 81, dtype=np.uint8)


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("white.png", 255 * DISC),
        ("ones.png", DISC),
        ("labels.png", LABELS),
        ("deep.png", 1000 * DISC.astype(np.uint16)),
        ("hazy.jpg", 255 * DISC),
        ("red.png", np.dstack([0 * DISC, 0 * DISC, 128 * DISC])),
        ("opaque.png", np.dstack([255 * DISC] * 3 + [0 * DISC + 255])),
        ("cut_out.png", np.dstack([0 * DISC + 90] * 3 + [255 * DISC])),
    ],
)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, name, picture):
    cv2.imwrite(str(tmp_path / name), picture, [cv2.IMWRITE_JPEG_QUALITY, 75] * ("jpg" in name))
    np.testing.assert_array_equal(read_mask(tmp_path / name), DISC > 0)
