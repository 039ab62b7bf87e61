"""Write api.md from the docstrings of the public Python API: `make docs`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import depth_perception
from depth_perception.backends import Backend, Stage, StageOptions, option
from depth_perception.filters.scale import Scale
from depth_perception.frame import Lazy
from depth_perception.ground.pose import GroundPose
from depth_perception.navigation.outputs import NavigationOutputs
from depth_perception.navigation.scan import Scan
from depth_perception.objects import FoundObject

PAGE = Path(__file__).with_suffix(".md")

_SECTIONS = {
    "Input": ("Camera", "Frame", "Detection", "StereoRig"),
    "Depth from one frame": ("load_backend", Backend, "Estimate"),
    "A stream of frames": ("Pipeline", "Result", Scale),
    "Navigation and objects": (NavigationOutputs, Scan, GroundPose, FoundObject),
    "Go or stop": ("SafetyState", "Problem", "Cause"),
    "Writing a backend": (Stage, StageOptions, option, Lazy),
}
"""A name in quotes is one that the package itself exports."""
_INTERNAL = {
    *("Camera.from_calibration", "Camera.slopes", "Camera.slopes_at", "Camera.pixels_along"),
    *("Estimate.of_sensor", "Estimate.sigma_after_filling", "Estimate.network_maps"),
    *("GroundPose.from_plane", "FoundObject.from_measures", "StageOptions.SCOPES"),
    *("StereoRig.from_raw", "StereoRig.blind_pixels"),
}
"""The page has every member with a docstring, except these."""
_INTRODUCTION = """\
# Python API

`make docs` writes this page from the docstrings. [Backends](backends.md#from-python) has an example, and
[Architecture](architecture.md#coordinate-frames) shows the coordinate frames.

In the shapes below, H and W are the image's height and width in pixels. `Floats` and `Bytes` are NumPy arrays
of floats and of uint8. A pose named `a_from_b` is a 4x4 matrix that takes points from frame b into frame a.
The errors that you can mend derive from `depth_perception.errors.DepthPerceptionError`.
"""
_HEADINGS = {"Args": "Arguments:", "Attributes": "Attributes:"}


def page() -> str:
    parts = [_INTRODUCTION.strip()]
    for title, items in _SECTIONS.items():
        parts.append(f"## {title}")
        for item in items:
            parts += _entry(getattr(depth_perception, item) if isinstance(item, str) else item)
    return "\n\n".join(parts) + "\n"


def _entry(item: Any) -> Iterator[str]:
    node = ast.parse(inspect.getsource(item)).body[0]
    yield f"### {node.name}"
    yield f"```python\nfrom {_home(item)} import {node.name}\n```"
    if call := _call(node):
        yield f"`{_signature(call, node.name)}`"
    yield from _markdown(ast.get_docstring(node))
    if isinstance(node, ast.ClassDef) and (members := list(_members(node))):
        yield "Members:"
        yield "\n".join(members)


def _home(item: Any) -> str:
    """The shortest module that exports it."""
    for module in (depth_perception, depth_perception.backends, depth_perception.objects):
        if item.__name__ in module.__all__:
            return module.__name__
    return item.__module__


def _call(node: ast.ClassDef | ast.FunctionDef) -> ast.FunctionDef | None:
    """A function itself, or the constructor of a class whose docstring explains its arguments."""
    if isinstance(node, ast.FunctionDef):
        return node
    if "Args:" not in ast.get_docstring(node):
        return None
    return next(each for each in node.body if getattr(each, "name", "") == "__init__")


def _signature(function: ast.FunctionDef, name: str) -> str:
    """Without the types of the arguments, which would bury their names."""
    arguments = function.args
    arguments.args = [each for each in arguments.args if each.arg not in ("self", "cls")]
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg):
            each.annotation = None
    return f"{name}({ast.unparse(arguments)})"


def _members(owner: ast.ClassDef) -> Iterator[str]:
    for node, following in zip(owner.body, [*owner.body[1:], None], strict=True):
        if isinstance(node, ast.FunctionDef):
            name, text = node.name, ast.get_docstring(node)
            is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
            title = name if is_property else _signature(node, name)
            title += " -> " + ast.unparse(node.returns).strip("'")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(following, ast.Expr):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            name, text = target.id, following.value.value
            title = name
        else:
            continue
        is_public = name == "__call__" or not name.startswith("_")
        if text and is_public and f"{owner.name}.{name}" not in _INTERNAL:
            yield f"- `{title.removesuffix(' -> None')}`: {' '.join(text.split())}"


def _markdown(docstring: str) -> Iterator[str]:
    """The paragraphs of a docstring in Google's style."""
    for paragraph in docstring.split("\n\n"):
        heading, _, body = paragraph.partition(":\n")
        if heading == "Example":
            yield f"```pycon\n{textwrap.dedent(body)}\n```"
        elif heading in _HEADINGS:
            yield _HEADINGS[heading]
            entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", body, re.MULTILINE)
            yield "\n".join(f"- `{name}`: {' '.join(text.split())}" for name, text in entries)
        else:
            yield paragraph


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
