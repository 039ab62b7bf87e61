"""A robot that has only a stereo pair."""

import functools

import numpy as np
import pytest
from support.stereo import CAMERA, seen_from

from benchmarks import course
from benchmarks.driving.stereo_scenes import KINDS, View, blocked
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


@functools.cache
def plain_room(seed):
    """A blank room, or only a floor under a blank sky, with a rug and furniture beyond the corridor."""
    random = np.random.default_rng(seed)
    mount = (random.uniform(0.2, 0.8), random.uniform(0, 15), random.normal(0, 2))
    baseline_m = random.uniform(0.05, 0.12)
    empty = (
        np.full((*CAMERA.shape, 3), (200, 210, 230), np.uint8),
        np.full(CAMERA.shape, np.inf, np.float32),
    )
    view = View(CAMERA, mount, baseline_m, [empty[0]] * 2, [empty[1]] * 2)
    view = view.with_solid(box((0, 0, -0.5), (40, 40, 1)), (130, 110, 90), 15)
    if seed % 2:
        view = view.with_solid(box((4, 0, 1.5), (0.1, 20, 3)), (180, 190, 170), 0)
    for aside in (-1.4, -0.5, 0.5, 1.4):
        size = random.uniform((0.3, 0.3, 0.8), (0.5, 0.5, 2))
        place = (random.uniform(1.8, 3), aside, size[2] / 2)
        view = view.with_solid(box(place, size), random.uniform(40, 160, 3), random.choice([0, 20]))
    return view


def test_it_goes_past_blank_walls_and_sky_but_clears_no_costmap_there():
    gone = 0
    for view in map(plain_room, range(5)):
        assert view.true_safety().go
        result = Pipeline(load_backend("stereo"), **course.stated(view.mount))(view.frame())
        gone += result.safety.go
        rays = result.surroundings.detected.classification
        unmeasured = ~result.estimate.measured[:: rays.rays.stride, :: rays.rays.stride]
        assert (unmeasured & (rays.free > 0.5)).mean() > 0.1
        assert np.isnan(rays.clearing_depth[unmeasured]).all()
    assert gone >= 4


@pytest.mark.parametrize("kind", KINDS)
def test_a_blocked_corridor_is_never_go(kind):
    for seed in range(5):
        assert blocked(plain_room(seed), kind, seed > 0, seed).safety().stop


@pytest.mark.parametrize(
    "solid",
    [
        box((0.45, 0, 1.5), (0.01, 20, 3)),
        box((0.45, 0, 0.05), (0.01, 20, 0.1)),
        box((0.4, 0, 0.33), (0.01, 20, 0.05)),
        box((0.6, 0, 1.5), (0.01, 20, 3), yaw=1.0),
    ],
    ids=["wall", "kerb", "rail", "slanting wall"],
)
def test_a_blank_thing_with_no_upright_outline_stops_it(solid):
    result, _ = drive([solid], (0.3, 20, 0), blank=[1])
    assert result.safety.stop
