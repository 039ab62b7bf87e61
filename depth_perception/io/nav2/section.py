"""One node's parameters in a file that is being edited."""

from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml.comments import CommentedMap, CommentedSeq

from depth_perception.errors import ConfigError


class Section:
    """Parameters by their dotted names, whether the file nests them or writes the dots."""

    def __init__(self, node: str, values: Any) -> None:
        if not isinstance(values, CommentedMap):
            raise ConfigError(f"{node}: ros__parameters holds no parameters")
        self.node, self._values = node, values

    def get(self, name: str, default: Any = None) -> Any:
        return dict(self.items()).get(name, default)

    def number(self, name: str, default: float) -> float:
        value = self.get(name, default)
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ConfigError(f"{self.node}: {name} must be a number, not {value!r}")
        return float(value)

    def names(self, name: str) -> list[str]:
        value = self.get(name, [])
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise ConfigError(f"{self.node}: {name} must be a list of names, not {value!r}")
        return list(value)

    def items(self) -> Iterator[tuple[str, Any]]:
        return _flattened(self._values, "")

    def set(self, name: str, value: Any) -> None:
        """Replace a value where it stands, or add it beside those of its group."""
        group, _, key = name.rpartition(".")
        holder = self._values
        if name not in holder and isinstance(holder.get(group), CommentedMap):
            holder, name = holder[group], key
        if name in holder:
            holder[name] = _styled(value)
        else:
            # The comments that end a mapping introduce what follows it, so they must stay last.
            holder.insert(max(len(holder) - 1, 0), name, _styled(value))

    def add(self, listed_in: str, name: str, block: dict[str, Any], at: int | None = None) -> None:
        """Put `name` into a list, by default at its end, and its parameters after that list."""
        names = self.names(listed_in)
        if name not in names:
            index = len(names) if at is None else at
            listed = self._values.get(listed_in)
            if listed is None or listed.anchor.value:  # Others may share a list with an anchor.
                self.set(listed_in, [*names[:index], name, *names[index:]])
            else:
                listed.insert(index, name)
        if not any(key.startswith(f"{name}.") for key, _ in self.items()):
            after = list(self._values).index(listed_in) + 1
            self._values.insert(after, name, _styled(block))


def _flattened(values: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if not isinstance(value, Mapping):
            yield f"{prefix}{key}", value
        else:
            yield from _flattened(value, f"{prefix}{key}.")


def _styled(value: Any) -> Any:
    """Lists on one line, as Nav2's own files have them."""
    if isinstance(value, dict):
        return CommentedMap((key, _styled(each)) for key, each in value.items())
    if isinstance(value, list):
        value = CommentedSeq(value)
        value.fa.set_flow_style()
    return value
