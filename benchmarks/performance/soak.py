"""mono_node for twenty minutes at 30 Hz, with every output in use."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from benchmarks.performance.listener import camera, listening
from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.ros.conversion import is_installed, message_class

_MINUTES, _COMPARED = 20, 3


def run(data: Path) -> Iterator[Figure]:
    rows = []
    with listening() as listener, camera(data / "tum_fr1_rpy", "--no-depth"):
        for output in (each for each in OUTPUTS if is_installed(each.msgtype)):
            topic = f"depth_perception/{output.topic}"
            listener.node.create_subscription(
                message_class(output.msgtype), topic, len, 1, raw=True
            )
        with listener.settled("mono", camera_height=1.4) as node:
            listener.watch(20)
            for _ in range(_MINUTES):
                share, delays = listener.watch(59.5)
                rows.append((node.memory_info().rss / 1e6, np.median(delays), share))
    memory, delays, shares = np.array(rows).T
    yield Figure("memory after a minute", memory[0], "MB")
    yield Figure("its growth", 100 * (memory[-1] / memory[0] - 1), "%", at_most=2)
    first, last = np.median(delays[:_COMPARED]), np.median(delays[-_COMPARED:])
    yield Figure(f"median delay in the first {_COMPARED} minutes", first, "ms")
    yield Figure(f"in the last {_COMPARED}, over that", last / first, "x", at_most=1.1)
    yield Figure("frames that arrive", shares.mean(), "%")
