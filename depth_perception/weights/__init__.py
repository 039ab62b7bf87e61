"""The shipped models."""

from pathlib import Path

from depth_perception.weights.catalogue import shipped_name


def shipped(name: str) -> Path:
    return Path(__file__).with_name(f"{shipped_name(name)}.onnx")


def named_or_file(text: str) -> Path:
    """A shipped model by its name, or a file."""
    is_shipped = text.isidentifier() and shipped(text).is_file()
    return shipped(text) if is_shipped else Path(text).expanduser()
