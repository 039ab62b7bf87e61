"""Faults that the user can mend. Each message is one line naming the cause and the remedy."""

import contextlib
import traceback
from collections.abc import Iterator

from depth_perception.installation import remedy


class DepthPerceptionError(Exception):
    """Base of every error that is shown to the user without a traceback."""


class ConfigError(DepthPerceptionError, ValueError):
    """An option has an unknown name or an unusable value."""


class CalibrationError(DepthPerceptionError, ValueError):
    """The camera's intrinsics are missing or cannot be right."""


class InputError(DepthPerceptionError, ValueError):
    """An image, message or file cannot be read as what it claims to be."""


class TransformError(DepthPerceptionError):
    """TF does not link two frames at the time asked for."""


class OutputError(DepthPerceptionError):
    """A result cannot be saved where it was asked for."""


class WeightsError(DepthPerceptionError):
    """A model file is missing, damaged or made for something else."""


class TrainingError(DepthPerceptionError):
    """Training cannot go on."""


class MissingExtraError(DepthPerceptionError):
    """An optional dependency is not installed."""


class BackendError(DepthPerceptionError):
    """A backend failed in a way that it did not foresee."""


def describe_failure(backend: str, error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{backend} failed at {place.filename}:{place.lineno}: {error!r}"


@contextlib.contextmanager
def needs_extra(extras: str = "") -> Iterator[None]:
    """Wrap late imports, so that a missing package says how to get it. Commas part the extras."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not error.name or error.name.startswith(f"{__package__}."):
            raise
        advice = remedy(error.name, extras.split(","))
        raise MissingExtraError(f"{error.name} is not installed: {advice}") from error
    except ImportError as error:
        if "shared object" not in str(error):
            raise
        raise MissingExtraError(
            f"{error}: install that system library (on Debian and Ubuntu: libusb-1.0-0, and for "
            "Open3D libgl1 libegl1 libx11-6 libgomp1)"
        ) from error
