"""What an active node does with each frame, under one set of parameters."""

import abc
import threading
from collections.abc import Callable

from depth_perception.frame import Frame
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.source import LoadFrame

Publish = Callable[[], None]


class FrameHandler(abc.ABC):
    """It is called on the worker's thread. Once closed it is silent, even about a frame in hand."""

    def __init__(self, diagnostics: Diagnostics, backend_name: str) -> None:
        self._diagnostics, self._backend_name = diagnostics, backend_name
        self._publishing, self._is_closed = threading.Lock(), False

    def __call__(self, load: LoadFrame) -> None:
        with self._diagnostics.reporting("frame", self._backend_name, lambda: self._is_closed):
            publish = self._process(load())
            with self._publishing:
                if not self._is_closed:
                    publish()

    @abc.abstractmethod
    def check(self) -> None:
        """Called ten times a second on the executor's thread, so it must be quick."""

    def close(self) -> None:
        with self._publishing:
            self._is_closed = True

    @abc.abstractmethod
    def _process(self, frame: Frame) -> Publish:
        """Do the work that may take long or hang, and return the step that makes it known."""
