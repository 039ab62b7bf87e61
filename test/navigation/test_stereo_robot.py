"""A robot that has only a stereo pair."""

import numpy as np
import pytest
from support.stereo import seen_from

from depth_perception import Pipeline, load_backend
from depth_perception.rendering.scene import box

ROOM, MOUNT = box((0, 0, 1.3), (12, 8, 2.6)), (0.3, 10, 0)


def drive(solids, mount=MOUNT, **options):
    frame, truth = seen_from([ROOM, *solids], mount, **options)
    return Pipeline(load_backend("stereo"), camera_height=mount[0])(frame), truth


def post(ahead, width):
    return box((ahead + width / 2, 0.02, 0.3), (width, width, 0.6))


@pytest.mark.parametrize(
    ("mount", "baseline_m", "contrast"), [((0.15, 0, 0), 0.12, 30), ((0.5, 15, 3), 0.06, 8)]
)
def test_it_goes_on_an_open_floor_from_its_first_frame(mount, baseline_m, contrast):
    result, _ = drive([], mount, baseline_m=baseline_m, contrast=contrast)
    assert result.safety.go and result.safety.clear_distance_m == 4
    assert not result.is_monocular and not result.objects


@pytest.mark.parametrize("width", [0.02, 0.2])
def test_a_post_and_its_shadow_beyond_the_stop_distance_let_it_go(width):
    result, _ = drive([post(1.0, width)])
    assert result.safety.go and result.safety.clear_distance_m == pytest.approx(1, abs=0.07)
    assert result.objects


@pytest.mark.parametrize("blank", [(), (1,)], ids=["mottled", "blank"])
@pytest.mark.parametrize(("ahead", "width"), [(0.06, 0.02), (0.11, 0.1), (0.4, 0.02)])
def test_a_near_post_stops_it_even_if_too_near_to_match(ahead, width, blank):
    result, truth = drive([post(ahead, width)], blank=blank)
    assert result.safety.stop
    # But for its rim, which a window shares with the background.
    is_post = np.abs(truth - ahead) < 0.04
    inside = is_post & np.roll(is_post, 8, axis=1) & np.roll(is_post, -8, axis=1)
    estimate = result.estimate
    assert inside.any() and not (inside & estimate.measured & (estimate.depth > 2 * ahead)).any()
