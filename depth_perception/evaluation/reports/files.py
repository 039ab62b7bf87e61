"""Scores as a table, JSON and CSV."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path

from depth_perception.evaluation.reports.html import html_report
from depth_perception.evaluation.reports.verdict import verdict
from depth_perception.evaluation.scores import Scores, summary_rows
from depth_perception.evaluation.table import aligned
from depth_perception.utils.atomic import write_file

FILES = ("scores.json", "frames.csv", "report.html")
_FORMAT = 1


def text_table(results: Sequence[Scores]) -> str:
    table = aligned(summary_rows(results))
    return (
        f"{table}\nDepth errors are in metres. Latency is {results[0].timing}.\n"
        f"The protocol is {results[0].protocol}. {verdict(results)}"
    )


def write_reports(
    paths: Sequence[Path], source: str, results: Sequence[Scores], notes: Sequence[str]
) -> None:
    """`paths` has one for each of `FILES`."""
    contents = (_json(source, results, notes), _csv(results), html_report(source, results, notes))
    for path, text in zip(paths, contents, strict=True):
        write_file(path, text.encode(errors="replace"))


def _json(source: str, results: Sequence[Scores], notes: Sequence[str]) -> str:
    backends = {
        scores.backend: {
            **scores.summary(),
            "skipped": scores.skipped,
            "abs_rel_by_distance": {
                f"{a:g}-{b:g}": v for (a, b), v in scores.abs_rel_by_distance().items()
            },
        }
        for scores in results
    }
    about = {"input": source, "protocol": results[0].protocol, "notes": notes}
    return json.dumps({"format": _FORMAT, **about, "backends": backends}, indent=1)


def _csv(results: Sequence[Scores]) -> str:
    names = dict.fromkeys(
        name for scores in results for row in scores.frames.values() for name in row
    )
    text = io.StringIO()
    writer = csv.DictWriter(text, ["backend", "frame", *names])
    writer.writeheader()
    for scores in results:
        for frame, row in scores.frames.items():
            numbers = {name: f"{value:.6g}" for name, value in row.items()}
            writer.writerow({"backend": _inert(scores.backend), "frame": _inert(frame), **numbers})
    return text.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return (
        f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in "\t\r" else text
    )
