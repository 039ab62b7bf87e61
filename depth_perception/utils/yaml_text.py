"""YAML as people write it, and at a size that its text bounds."""

import re
from pathlib import Path
from typing import Any

import yaml

from depth_perception.utils.text import read_text

_MOST_REPEATED_CHARACTERS = 10**6


def read_document(path: Path) -> str:
    """The text without a code fence, and with every line at its own number."""
    text = re.sub(r"^```.*", "", read_text(path), flags=re.MULTILINE)
    # OpenCV's "%YAML:1.0" is not YAML.
    text = re.sub(r"^[ \t]*%YAML.*", "", text, flags=re.MULTILINE)
    return _without_tabs(text)


def _without_tabs(text: str) -> str:
    """A tab is as wide as the file's step of indent."""
    step = min(map(len, re.findall(r"^ +(?=[^\s#])", text, re.MULTILINE)), default=2)
    return text.expandtabs(step)


def parse_yaml(text: str) -> Any:
    """The first document that is not empty, with every value as text.

    Raises:
        yaml.YAMLError: It is not YAML, or its aliases multiply.
        ValueError: It gives a key two values.
    """
    check_aliases(text)
    return next(filter(None, yaml.load_all(text, _Loader)), None)


def check_aliases(text: str) -> None:
    """Aliases of aliases let a few lines stand for gigabytes, which any later step would unfold."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    size = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = size - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            is_inside_itself = any(anchor == event.anchor for anchor, _ in opened)
            size += sizes.get(event.anchor, 0)
            if is_inside_itself or size > len(text) + _MOST_REPEATED_CHARACTERS:
                raise yaml.YAMLError(
                    f"the aliases up to *{event.anchor} nest too deeply: write the values out"
                )


def yaml_problem(error: Exception) -> str:
    """One line, without PyYAML's picture of the place."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        is_cut_short = "end of stream" in str(error.problem) or "<stream end>" in str(error.problem)
        cause = "it ends too soon, as if cut short" if is_cut_short else error.problem
        return f"line {error.problem_mark.line + 1}: {cause}"
    return " ".join(str(error).split())


def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The pairs as a mapping. Raises `ValueError` if they give a key two values."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) is not value and fields[key] != value:
            raise ValueError(f"{key} is given twice, with different values")
    return fields


class _Loader(yaml.BaseLoader):
    """It passes over tags, such as OpenCV's."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        fields = unique(self.construct_pairs(node, deep))
        merged = fields.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            fields = {**defaults, **fields}
        return fields
