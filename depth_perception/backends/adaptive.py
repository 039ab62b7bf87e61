"""A backend that follows `PatchChooser`, without making a frame wait for a size to compile."""

from concurrent.futures import Future, ThreadPoolExecutor

from depth_perception.backends.base import Backend
from depth_perception.backends.patch_chooser import FrameTiming, PatchChooser
from depth_perception.frame import Frame
from depth_perception.memory import return_freed_memory


class AdaptiveBackend:
    """`current` is the backend to run. Keep no other reference to it, or its memory stays taken.

    Args:
        backend: It stays as it is if it has no `patch_choices`.
        may_resize: False keeps its size in any case.
    """

    def __init__(self, backend: Backend, may_resize: bool = True) -> None:
        choices = backend.patch_choices if may_resize else ()
        self._chooser = PatchChooser(choices) if choices else None
        self.current = backend.with_patches(self._chooser.patches) if self._chooser else backend
        self._next: tuple[int, Future[Backend]] | None = None
        self._has_switched = False

    def update(self, frame: Frame, timing: FrameTiming) -> str | None:
        """Call it after each frame, from one thread. It returns a line for the log at a change."""
        if (chooser := self._chooser) is None:
            return None
        if self._has_switched:
            self._has_switched = False
            return_freed_memory()
        if self._next is None:
            if (patches := chooser.update(timing)) != chooser.patches:
                pool = ThreadPoolExecutor(1, "compile")
                self._next = patches, pool.submit(_warmed, self.current, patches, frame)
                pool.shutdown(wait=False)
            return None
        # Compiling takes time from the frames beside it, so those are not judged.
        patches, ready = self._next
        if not ready.done():
            return None
        self._next = None
        if (error := ready.exception()) is not None:
            chooser.refuse(patches)
            return f"mono.patches stays at {chooser.patches}, since {patches} fails: {error!r}"
        line = (
            f"mono.patches is now {patches}: at {chooser.patches} a frame took "
            f"{1000 * chooser.frame_s:.0f} ms, and the camera sends {chooser.camera_hz:.0f} a second"
        )
        chooser.adopt(patches)
        self.current, self._has_switched = ready.result(), True
        return line


def _warmed(backend: Backend, patches: int, frame: Frame) -> Backend:
    """The backend at that size, compiled by its first frame.

    Its network is loaded afresh. A shared model would keep the old size compiled, which takes 100 MB.
    """
    old = next(stage for stage in backend.stages if stage.patch_choices)
    stages = [type(old)(old.options) if stage is old else stage for stage in backend.stages]
    resized = Backend(backend.name, stages).with_patches(patches)
    resized(frame)
    return resized
