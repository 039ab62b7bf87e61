"""Backends that misbehave, as a third party's might."""

import os
import time
from pathlib import Path

import numpy as np

from depth_perception.backends import Stage
from depth_perception.frame import Lazy


class Moody(Stage):
    """Depth is the picture's mean over 100. It throws on a black picture, and dawdles on a white one."""

    def __call__(self, frame, before):
        level = frame.rgb.mean()
        if level == 0:
            raise RuntimeError("out of cheese")
        time.sleep(3 if level == 255 else 0.02)
        return before.guessed(depth=np.full(frame.camera.shape, level / 100, np.float32))


class Stillborn(Moody):
    def __init__(self, options):
        raise KeyError("no licence")


class Sluggish(Stage):
    """It passes a sensor's depth on. It is slow to load, hangs on a white picture, and gives labels
    that throw when read on a black one."""

    uses_depth = True

    def __init__(self, options):
        super().__init__(options)
        time.sleep(2)

    def __call__(self, frame, before):
        level = None if frame.rgb is None else frame.rgb.mean()
        if level == 255:
            time.sleep(6)
        return before.updated(labels=Lazy(lambda: 1 / 0)) if level == 0 else before


def environment_with_plugins(folder):
    (info := folder / "moods-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: moods\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[depth_perception.backends]\n"
        "moody = support.plugins:Moody\nstillborn = support.plugins:Stillborn\n"
        "sluggish = support.plugins:Sluggish\nmisjudging = support.drive:Misjudging\n"
    )
    paths = (folder, Path(__file__).parents[1], os.environ.get("PYTHONPATH"))
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, filter(None, paths)))}
