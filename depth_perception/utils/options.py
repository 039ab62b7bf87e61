"""Typed options: dataclasses whose fields also describe ROS parameters, flags and docs."""

import dataclasses
import difflib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from depth_perception.errors import ConfigError

Value = TypeVar("Value", bool, int, float, str)
Options = TypeVar("Options")


@dataclass(frozen=True)
class Option:
    """One setting. `name` is dotted where the dataclasses nest."""

    name: str
    default: Any
    description: str
    bounds: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    def check(self, given: object) -> Any:
        """The value in this option's type; text, and `2.0` for `2`, are accepted."""
        value = self._convert(given)
        if self.choices and value not in self.choices:
            raise ConfigError(f"{self.name} is {value!r}: choose from {', '.join(self.choices)}")
        if self.bounds and not self.bounds[0] <= value <= self.bounds[1]:
            low, high = self.bounds
            raise ConfigError(f"{self.name} is {value}: it must lie between {low} and {high}")
        return value

    def _convert(self, given: object) -> Any:
        text = str(given)
        if isinstance(self.default, str):
            return text.lower() if isinstance(given, bool) else text
        if isinstance(self.default, bool):
            if text.lower() not in ("true", "false"):
                raise ConfigError(f"{self.name} is {given!r}: it must be true or false")
            return text.lower() == "true"
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        whole = isinstance(self.default, int)
        if not math.isfinite(number) or (whole and not number.is_integer()):
            wanted = "a whole number" if whole else "a number"
            raise ConfigError(f"{self.name} is {given!r}: it must be {wanted}")
        return int(number) if whole else number


def option(
    default: Value,
    description: str,
    bounds: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Value:
    """A dataclass field that is a setting, with its help text and its allowed range or choices."""
    spec = Option("", default, description, bounds, choices)
    return dataclasses.field(default=default, metadata={"option": spec})


def describe(group: Any, prefix: str = "") -> Iterator[Option]:
    """Every option of a dataclass, nested groups included."""
    for field in dataclasses.fields(group):
        if "option" in field.metadata:
            yield dataclasses.replace(field.metadata["option"], name=prefix + field.name)
        elif field.default is not dataclasses.MISSING:
            yield Option(prefix + field.name, field.default, "")
        else:
            yield from describe(field.default_factory, f"{prefix}{field.name}.")


def build(group: type[Options], values: Mapping[str, object], prefix: str = "") -> Options:
    """Fill a dataclass from dotted names, refusing unknown names and bad values."""
    known = {spec.name: spec for spec in describe(group, prefix)}
    for name in values.keys() - known.keys():
        raise ConfigError(f"unknown option {name!r}: {suggest(name, known)}")
    return _assemble(group, {name: known[name].check(values[name]) for name in values}, prefix)


def number_or_auto(name: str, text: str, bounds: tuple[float, float]) -> float | None:
    """None for auto."""
    return None if text == "auto" else Option(name, 0.0, "", bounds).check(text)


def part_of(config: Any, group: type[Options]) -> Options:
    """A `group` with the settings that `config` shares with it."""
    names = (field.name for field in dataclasses.fields(config))
    known = {field.name for field in dataclasses.fields(cast(Any, group))}
    return group(**{name: getattr(config, name) for name in names if name in known})


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of an error message about a name that is not among `known`."""
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=1)
    hint = f"did you mean {close[0]!r}? " if close else ""
    return f"{hint}choose from {', '.join(names)}" if names else "there are none"


def _assemble(group: Any, values: Mapping[str, object], prefix: str) -> Any:
    fields = {}
    for field in dataclasses.fields(group):
        name = prefix + field.name
        if field.default is dataclasses.MISSING:
            fields[field.name] = _assemble(field.default_factory, values, f"{name}.")
        elif name in values:
            fields[field.name] = values[name]
    return group(**fields)
