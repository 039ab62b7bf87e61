"""A third party's stage, as the manual shows it and as people really write it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from depth_perception import Estimate, Pipeline
from depth_perception.backends import Backend, StageOptions
from depth_perception.errors import BackendError
from depth_perception.frame import Lazy
from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.utils.options import build


def test_the_manuals_example_gives_every_output(photo):
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {"__name__": __name__})
    stage = names["Flat"](build(names["Flat"].Options, {"distance": "3"}))
    result = Pipeline(Backend("flat", [stage]))(photo)
    assert result.estimate.depth.dtype == np.float32 and (result.estimate.depth == 3).all()
    assert all(output.build(result) for output in OUTPUTS)


def test_a_plain_field_is_an_option():
    @dataclass(frozen=True)
    class Options(StageOptions):
        size: float = 3.0

    assert build(Options, {"size": "4"}).size == 4 and build(Options, {}).size == 3


@pytest.mark.parametrize("depth", [np.ones((120, 160)), np.ones((480, 640), np.uint16)])
@pytest.mark.parametrize("wrap", [lambda depth: depth, lambda depth: Lazy(lambda: depth)])
def test_depth_of_another_size_or_in_counts_is_refused(photo, depth, wrap):
    with pytest.raises(BackendError, match=r"must be float32 of the image's shape, \(480, 640\)"):
        Estimate.of_sensor(photo).updated(depth=wrap(depth)).depth.mean()
