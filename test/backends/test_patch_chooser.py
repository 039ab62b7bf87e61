"""`mono.patches: auto`, on a simulated camera and processor."""

import copy
import itertools
import threading
import time
import weakref

import numpy as np
import pytest

from depth_perception.backends import Backend, Stage, StageOptions
from depth_perception.backends.adaptive import AdaptiveBackend
from depth_perception.backends.patch_chooser import FrameTiming, PatchChooser

SIZES = (48, 63, 108, 192, 300, 432)


def simulate(frame_ms, seconds, hz=30):
    """A worker that takes the newest frame. `frame_ms(patches, now_s)` is None if no network runs.

    Gives the time and size of each frame that was answered.
    """
    chooser, random = PatchChooser(SIZES), np.random.default_rng(0)
    now_s, taken, dropped, answered = 0.0, -1, 0, []
    while now_s < seconds:
        newest = max(int(now_s * hz), taken + 1)
        now_s, dropped, taken = max(now_s, newest / hz), dropped + newest - taken - 1, newest
        cost_ms = frame_ms(chooser.patches, now_s)
        busy_s = cost_ms and cost_ms / 1000 * random.lognormal(0, 0.1)
        now_s += busy_s or 0.001
        answered.append((now_s, chooser.patches))
        if busy_s is None:
            continue
        patches = chooser.update(FrameTiming(now_s, busy_s, int(now_s * hz) + 1, dropped))
        if patches != chooser.patches:
            chooser.adopt(patches)
    return answered


def changes(answered):
    return [(now_s, new) for (_, old), (now_s, new) in itertools.pairwise(answered) if new != old]


def size_at(answered, moment_s):
    return next(size for now_s, size in answered if now_s >= moment_s)


@pytest.mark.parametrize(
    ("ms_at_192", "hz", "expected"),
    [(5, 30, 432), (16, 30, 300), (27, 30, 192), (70, 30, 63), (95, 30, 48), (70, 5, 432)],
)
def test_it_settles_on_the_largest_size_that_keeps_up(ms_at_192, hz, expected):
    answered = simulate(lambda patches, _: ms_at_192 * (patches + 15) / 207, 120, hz)
    assert {size for now_s, size in answered if now_s > 10} == {expected}
    assert sum(now_s < 5 for now_s, _ in answered) >= 0.95 * 5 * hz
    assert len(answered) >= 0.99 * 120 * hz


def test_a_processor_too_slow_for_any_size_stays_at_the_smallest():
    assert not changes(simulate(lambda patches, _: patches + 15, 60))


def test_it_steps_down_under_load_and_back_up_after_it():
    def frame_ms(patches, now_s):
        return (patches + 15) * (0.3 if 20 < now_s < 80 else 0.12)

    answered = simulate(frame_ms, 120)
    assert [size_at(answered, moment_s) for moment_s in (19, 25, 79, 90)] == [192, 63, 63, 192]
    assert sum(25 < now_s < 80 for now_s, _ in answered) >= 0.95 * 55 * 30
    steps = np.sign(np.diff([SIZES[0], *(size for _, size in changes(answered))]))
    assert [step for step, _ in itertools.groupby(steps)] == [1, -1, 1], (
        "up, down and up, once each"
    )


def test_a_size_that_is_slower_than_foreseen_is_tried_ever_more_rarely():
    answered = simulate(lambda patches, _: 45 if patches == 432 else 0.05 * (patches + 15), 1000)
    tries = [now_s for now_s, size in changes(answered) if size == 432]
    assert len(tries) <= 6 and (np.diff(tries, 2) > 0).all() and np.diff(tries).min() > 30
    assert len(answered) >= 0.99 * 1000 * 30


def test_one_long_frame_changes_nothing():
    answered = simulate(
        lambda patches, now_s: 4000 if 20 < now_s < 21 else 0.12 * (patches + 15), 60
    )
    assert {size for now_s, size in answered if now_s > 10} == {192}


def test_frames_on_which_the_network_does_not_run_are_not_taken_for_speed():
    answered = simulate(
        lambda patches, now_s: None if now_s % 10 > 3 else 0.34 * (patches + 15), 60
    )
    assert max(size for _, size in answered) == 63


def test_a_pause_of_the_camera_is_not_taken_for_a_low_rate():
    chooser = PatchChooser(SIZES)
    moments = np.cumsum(
        [20 if number % 20 == 19 and number > 60 else 1 / 30 for number in range(150)]
    )
    sizes = {chooser.update(FrameTiming(now_s, 0.028, n, 0)) for n, now_s in enumerate(moments)}
    assert sizes == {48}


class Resizable(Stage):
    """Its first frame at a new size lasts until `compiled` is set, and fails at 432."""

    patch_choices = SIZES
    patches = 192
    compiled = threading.Event()

    def with_patches(self, patches):
        resized = copy.copy(self)
        resized.patches = patches
        return resized

    def __call__(self, frame, before):
        assert self.compiled.wait(10)
        if self.patches == 432:
            raise MemoryError
        return before


def test_the_old_size_runs_until_the_new_is_compiled_and_one_that_fails_is_left_out(photo):
    numbers = itertools.count()
    backend = AdaptiveBackend(Backend("resizable", [Resizable(StageOptions())]))
    first = weakref.ref(backend.current.stages[0])

    def update():
        time.sleep(0.001)
        return backend.update(photo, FrameTiming((n := next(numbers)) / 30, 0.001, n, 0))

    assert not any(update() for _ in range(100)) and backend.current.patches == 48
    Resizable.compiled.set()
    lines = filter(None, (update() for _ in range(5000)))
    assert "stays at 48, since 432 fails" in next(lines)
    assert "is now 300" in next(lines) and backend.current.patches == 300
    assert first() is None, "the old size is freed"
