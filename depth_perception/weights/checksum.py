"""A checksum inside each model file. No runtime notices weights that are damaged."""

import re
import zlib
from pathlib import Path

from depth_perception.errors import WeightsError
from depth_perception.utils.atomic import writing_to

_MARK = "depth_perception-crc32"
UNSEALED = f"{_MARK}-{0:08x}-{0:012d}"
"""The text that `seal` fills in. It reads the same in ONNX, safetensors and XML."""
_SEAL = re.compile(rf"{_MARK}-([0-9a-f]{{8}})-(\d{{12}})".encode())
# Shipped files that have no seal of their own.
_SHIPPED = {
    "ddrnet.onnx": 0x28A1E74A,
    "lapden.onnx": 0x9A085842,
    "mobilenet_dilated.onnx": 0x1F6B1662,
    "mono.onnx": 0x1734C0C7,
    "pix2vox.onnx": 0x85B52ABF,
}


def seal(path: Path) -> None:
    """Write the file's checksum and size into its header."""
    content = path.read_bytes()
    text = f"{_MARK}-{_crc32(path, content):08x}-{len(content):012d}"
    with writing_to(path), path.open("r+b") as file:
        file.seek(content.index(UNSEALED.encode()))
        file.write(text.encode())


def verify(path: Path) -> bool:
    """Raise if the file is damaged. Says whether it had a checksum: one from elsewhere has none."""
    try:
        content = path.read_bytes()
        if (found := _SEAL.search(content)) and int(found[2]) == len(content):
            view = memoryview(content)
            parts = (view[: found.start()], UNSEALED.encode(), view[found.end() :])
            expected, actual = int(found[1], 16), _crc32(path, *parts)
        # A seal for another size was copied by a tool that converted or rewrote the model.
        elif not found and path.parent == Path(__file__).parent and path.name in _SHIPPED:
            expected, actual = _SHIPPED[path.name], _crc32(path, content)
        else:
            return False
    except OSError as error:
        raise WeightsError(f"{error.filename}: cannot read it: {error.strerror}") from error
    if actual != expected:
        raise damaged(path)
    return True


def damaged(path: Path) -> WeightsError:
    return WeightsError(f"{path}: the model file is damaged; copy, install or export it again")


def _crc32(path: Path, *parts: bytes | memoryview) -> int:
    """OpenVINO's .xml has its weights beside it."""
    weights = [path.with_suffix(".bin").read_bytes()] if path.suffix.lower() == ".xml" else []
    total = 0
    for part in (*parts, *weights):
        total = zlib.crc32(part, total)
    return total
