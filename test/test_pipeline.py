"""State changes in `Pipeline.__call__`, in frame order, and nowhere else."""

import dataclasses

import cv2
import numpy as np
import pytest

from benchmarks.course import look
from depth_perception import Detection, Pipeline, load_backend
from depth_perception.batch import Batch
from depth_perception.config import BackendConfig, SourceConfig
from depth_perception.errors import ConfigError
from depth_perception.io.recordings import open_recording
from depth_perception.rendering.scene import box

HALL = box((0, 0, 1.3), (20, 20, 2.6))


@pytest.fixture(scope="module")
def approach():
    """A box comes nearer, while the camera nods so that the floor's pose must be tracked."""
    return [
        look(
            [HALL, box((2.5 - 0.1 * tenth, 0, 0.3), (0.3, 0.3, 0.6))],
            (0.4, 10 + tenth % 2, 0),
            stamp_ns=tenth * 10**8,
        ).frame
        for tenth in range(1, 6)
    ]


def run(frames, **options):
    pipeline = Pipeline(load_backend("passthrough"), **options)
    return (pipeline(frame) for frame in frames)


def test_results_do_not_depend_on_which_are_read_or_when(approach):
    def read(result):
        return result.objects, result.surroundings.ground.up.tolist(), result.safety

    at_once = [read(result) for result in run(approach)]
    backwards = [read(result) for result in reversed(list(run(approach)))]
    assert backwards[::-1] == at_once
    assert read(list(run(approach))[-1]) == at_once[-1]
    assert at_once[-1][0][0].closing_speed_mps == pytest.approx(1, abs=0.1)


def test_objects_do_not_depend_on_the_other_outputs(approach):
    alone = [result.objects for result in run(approach, outputs=["objects"])]
    assert alone == [result.objects for result in run(approach)] and all(alone)


def test_a_result_and_its_objects_are_frozen(approach):
    result = next(run(approach))
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.estimate = None
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.objects[0].track_id = 7


def test_an_output_that_was_not_asked_for_says_so(approach):
    result = next(run(approach, outputs=()))
    assert np.isfinite(result.points["z"]).any()
    for name in ("safety", "scan", "surroundings", "objects"):
        with pytest.raises(ConfigError, match="Pipeline's outputs"):
            getattr(result, name)
    with pytest.raises(ConfigError, match="did you mean 'objects'"):
        run(approach, outputs=["object"])


def test_boxes_that_come_late_are_tracked_in_their_own_frames(approach):
    pipeline = Pipeline(load_backend("passthrough"), outputs=())
    results = [pipeline(frame) for frame in approach]
    boxes = [Detection("crate", (295, 130, 345, 230))]
    found = [pipeline.add_detections(result, boxes).objects[0] for result in results]
    assert {each.track_id for each in found} == {1}
    assert found[-1].closing_speed_mps == pytest.approx(1, abs=0.1)


def test_a_batch_leaves_opencvs_threads_alone(tmp_path):
    for number in range(10):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.zeros((8, 8, 3), np.uint8))
    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    try:
        with open_recording(str(tmp_path), SourceConfig(hfov_deg=60)) as recording:
            Batch(recording, BackendConfig(backend="mobilenet_dilated"), False, {})
        assert cv2.getNumThreads() == 3
    finally:
        cv2.setNumThreads(before)
