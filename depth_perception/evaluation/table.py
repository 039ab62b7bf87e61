"""Figures as a table: a row a metric, and a column for each thing measured."""

from collections.abc import Mapping, Sequence


def figure_rows(title: str, columns: Mapping[str, Mapping[str, float]]) -> list[list[str]]:
    """The header first."""
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = [[name, *(number(each.get(name)) for each in columns.values())] for name in names]
    return [[title, *columns], *rows]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    )


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return str(value) if isinstance(value, int) else f"{value:.4g}"
