"""`--fail-under`: scores as a regression gate."""

import itertools
import math
from collections.abc import Mapping, Sequence

from depth_perception.errors import ConfigError, DepthPerceptionError
from depth_perception.evaluation.glossary import METRICS
from depth_perception.utils.options import suggest


def parse_limit(text: str) -> tuple[str, float]:
    """`rmse=0.5`, or a bare number for delta1."""
    name, _, number = text.rpartition("=")
    try:
        limit = float(number)
    except ValueError:
        limit = math.nan
    if not math.isfinite(limit):
        raise ConfigError(f"--fail-under {text!r}: give a number for delta1, or METRIC=NUMBER")
    return name or "delta1", limit


def enforce(
    results: Mapping[str, Mapping[str, float]], limits: Sequence[tuple[str, float]]
) -> None:
    """Raise, naming each figure that is worse than its limit."""
    lines = []
    for (scored, figures), (name, limit) in itertools.product(results.items(), limits):
        if name not in figures:
            raise ConfigError(f"--fail-under: {name!r} was not measured: {suggest(name, figures)}")
        better = METRICS[name.partition("@")[0]].better
        if not better.badness(figures[name]) <= better.badness(limit):
            lines.append(f"{scored} has {name} {figures[name]:.4g}, worse than {limit:g}")
    if lines:
        raise DepthPerceptionError("; ".join(lines))
