"""The version that each stored format carries."""

from depth_perception.errors import DepthPerceptionError, InputError

CAMERA_JSON_FORMAT = 1
"""Of a capture's or a rendering's `camera.json`, and of `depth_camera.json`."""


def check_format(
    found: object, newest: int, source: object, error: type[DepthPerceptionError] = InputError
) -> None:
    """Refuse what a later release wrote, whose numbers may mean something else."""
    if str(found).removesuffix(".0") not in map(str, range(1, newest + 1)):
        known = f"1 to {newest}" if newest > 1 else "1"
        raise error(
            f"{source} has format {found} and this release reads {known}: upgrade depth_perception"
        )
