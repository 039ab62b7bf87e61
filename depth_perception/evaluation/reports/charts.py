"""Small SVG charts, so that the report needs no script and no network."""

import html
import math
from collections.abc import Mapping, Sequence

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MOST_DOTS = 40
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 440, 14, 240

Series = Mapping[str, Sequence[tuple[float, float]]]


def chart(series: Series, x_label: str, y_label: str) -> str:
    """Named runs of points on axes that include zero, with a legend."""
    x_ticks, y_ticks = (
        _ticks([p[axis] for run in series.values() for p in run]) for axis in (0, 1)
    )

    def place(x: float, y: float) -> tuple[float, float]:
        across = (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0])
        up = (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0])
        return round(_LEFT + across * (_RIGHT - _LEFT), 1), round(
            _BOTTOM - up * (_BOTTOM - _TOP), 1
        )

    parts = []
    for tick in x_ticks:
        parts.append(
            f'<text x="{place(tick, 0)[0]}" y="{_BOTTOM + 16}" text-anchor="middle">{tick:g}</text>'
        )
    for tick in y_ticks:
        y = place(0, tick)[1]
        parts.append(f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="{"#ddd" if tick else "#777"}"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{tick:g}</text>')
    parts.append(
        f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_BOTTOM + 36}" text-anchor="middle">{x_label}</text>'
    )
    parts.append(
        f'<text transform="translate(12 {_BOTTOM / 2}) rotate(-90)" text-anchor="middle">{y_label}</text>'
    )
    legend = []
    for index, (name, run) in enumerate(series.items()):
        colour, points = _COLOURS[index % len(_COLOURS)], [place(*point) for point in run]
        line = " ".join(f"{x},{y}" for x, y in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        if len(points) <= _MOST_DOTS:
            parts += [f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>' for x, y in points]
        legend.append(f'<span style="color:{colour}">&#9679;</span> {html.escape(name)}')
    return (
        f'<svg viewBox="0 0 460 284" role="img" aria-label="{y_label} against {x_label}">'
        f"{''.join(parts)}</svg><p>{' &nbsp; '.join(legend)}</p>"
    )


def _ticks(values: Sequence[float]) -> list[float]:
    """A few round values that span these and zero."""
    least, most = min([0, *values]), max([0, *values])
    if least == most:
        most = 1
    unit = 10 ** math.floor(math.log10((most - least) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if most - least <= 5.001 * unit * factor)
    return [index * step for index in range(math.floor(least / step), math.ceil(most / step) + 1)]
