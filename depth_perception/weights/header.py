"""The header that every model and checkpoint file carries."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from depth_perception.errors import WeightsError
from depth_perception.utils.formats import check_format
from depth_perception.weights.checksum import UNSEALED, damaged

FORMAT_VERSION = 2
HEADER_KEY = "depth_perception"


def write_header(description: Mapping[str, Any]) -> str:
    """Seal the file once it is written."""
    return json.dumps({"format": FORMAT_VERSION, "checksum": UNSEALED, **description})


def read_header(text: str | None, path: Path) -> dict[str, Any]:
    """The description in a file's header, once its format is known to be ours."""
    if text is None:
        raise WeightsError(f"{path} was not written by depth-perception train or export")
    try:
        header: dict[str, Any] = json.loads(text)
    except ValueError as error:
        raise damaged(path) from error
    check_format(header.pop("format", None), FORMAT_VERSION, path, WeightsError)
    header.pop("checksum", None)
    return header
