"""One self-contained page of scores."""

import base64
from collections.abc import Mapping, Sequence
from html import escape

import cv2
import numpy as np

from depth_perception.evaluation.glossary import (
    DEPTH_GROUPS,
    FRACTION,
    METRICS,
    PROTOCOLS,
    UNKNOWN_PIXELS,
)
from depth_perception.evaluation.reports.charts import Series, chart
from depth_perception.evaluation.reports.verdict import headline_metrics, main_error, verdict
from depth_perception.evaluation.scores import FrameScore, Scores
from depth_perception.evaluation.table import number
from depth_perception.geometry.preview import depth_to_preview
from depth_perception.utils.images import encode_picture

_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 64rem;
  margin: 2rem auto; padding: 0 1rem; color: #222 }
h1 { font-size: 1.1rem; color: #555 } h1, figcaption, .verdict, .cards { overflow-wrap: anywhere }
.verdict { font-size: 1.6rem; line-height: 1.3; font-weight: 600; margin: .5rem 0 }
.cards { display: flex; flex-wrap: wrap; margin: 1rem -.3rem }
.cards > div { flex: 1 1 9rem; margin: .3rem; padding: .7rem; background: #f1f5f9; border-radius: 6px }
.cards h2 { font-size: 1rem; margin: 0 } .cards p { margin: .3rem 0 } .cards b { font-size: 1.6rem }
small { display: block; color: #555 } .scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; width: 100% }
th, td { padding: 3px 10px; text-align: left; vertical-align: top; border-bottom: 1px solid #ddd }
th { padding-top: 1.2rem } .number { text-align: right } td:not(:last-child) { white-space: nowrap }
.columns { display: flex; flex-wrap: wrap; margin: 0 -1rem }
.columns > div { flex: 1 1 22rem; max-width: 31rem; margin: 0 1rem }
svg { font-size: 12px; width: 100% } figure { margin: 0 0 1rem } img { width: 100% }
.note { background: #fff3cd; padding: .5rem 1rem }
"""
_WHITE_AT_ERROR = 0.5
_MOST_POINTS = 200


Summaries = Mapping[str, Mapping[str, float]]


def html_report(source: str, results: Sequence[Scores], notes: Sequence[str]) -> str:
    summaries, first = {scores.backend: scores.summary() for scores in results}, results[0]
    cards = "".join(_card(name, summaries) for name in headline_metrics(results))
    count = len(first.frames)
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Depth scores: {escape(source)}</title><style>{_STYLE}</style>
<h1>Depth scores: {escape(source)}</h1>
<p class="verdict">{escape(verdict(results))}</p>
{"".join(f'<p class="note">{escape(note)}</p>' for note in notes)}
<div class="cards">{cards}</div>
<p>The protocol is <b>{first.protocol}</b>, over {count} frame{"s" * (count != 1)}.
{PROTOCOLS[first.protocol]} Depth is not scaled to fit the truth. {UNKNOWN_PIXELS}
Latency is {escape(first.timing)}.</p>
<div class="columns">{_charts(results, summaries)}</div>
{"".join(_examples(scores) for scores in results if scores.frames)}
<h2>All scores</h2><p>Names and values are those of <code>scores.json</code> and
<code>--fail-under</code>. A fraction of 0.1 is 10%. Errors are means over the frames.</p>
<div class="scroll"><table>{_table(summaries)}</table></div>
</html>
"""


def _card(name: str, summaries: Summaries) -> str:
    metric, values = METRICS[name], ""
    for backend, figures in summaries.items():
        label = f"<small>{escape(backend)}</small>" if len(summaries) > 1 else ""
        values += f"<p>{label}<b>{metric.spoken(figures[name]) if name in figures else '-'}</b></p>"
    return (
        f"<div><h2>{metric.title}</h2>{values}<small>{escape(metric.meaning)} "
        f"{metric.better.value.capitalize()} is better.</small></div>"
    )


def _table(summaries: Summaries) -> str:
    backends = "".join(f'<th class="number">{escape(name)}</th>' for name in summaries)
    rows = []
    for title, group in DEPTH_GROUPS.items():
        names = [name for name in group if any(name in each for each in summaries.values())]
        if names:
            rows.append(f"<th>{title}</th>{backends}<th>unit</th><th>better</th><th>meaning</th>")
        for name in names:
            metric = group[name]
            values = (number(figures.get(name)) for figures in summaries.values())
            rows.append(
                f"<td><code>{name}</code></td>"
                + "".join(f'<td class="number">{value}</td>' for value in values)
                + f"<td>{metric.unit}</td><td>{metric.better.value}</td>"
                + f"<td>{escape(metric.meaning)}</td>"
            )
    return "".join(f"<tr>{row}</tr>" for row in rows)


def _charts(results: Sequence[Scores], summaries: Summaries) -> str:
    """Only those that have something to compare."""
    error = main_error(results)
    is_timed = all(scores.seconds() for scores in results)
    over, x_label = ("over time", "time (s)") if is_timed else ("by frame", "frame")
    by_distance = {
        scores.backend: [
            (min((a + b) / 2, 1.5 * a + 1), v) for (a, b), v in scores.abs_rel_by_distance().items()
        ]
        for scores in results
    }
    trade_off = {
        name: [(figures["latency_ms"], figures[error])]
        for name, figures in summaries.items()
        if {"latency_ms", error} <= figures.keys()
    }
    return "".join(
        [
            _chart(f"Error {over}", _course(results, error, is_timed), x_label, error),
            _chart(
                f"Scale bias {over}",
                _course(results, "scale_bias", is_timed),
                x_label,
                "scale_bias",
            ),
            _chart("Error by distance", by_distance, "true distance (m)", "abs_rel"),
            _chart("Error against speed", trade_off, "latency (ms)", error),
        ]
    )


def _course(results: Sequence[Scores], name: str, is_timed: bool) -> Series:
    """A long recording gives the means of runs of frames."""
    series = {}
    for scores in results:
        places = (is_timed and scores.seconds()) or range(len(scores.frames))
        rows = zip(places, scores.frames.values(), strict=True)
        if points := [(place, row[name]) for place, row in rows if name in row]:
            runs = np.array_split(np.array(points), min(len(points), _MOST_POINTS))
            series[scores.backend] = [(run[:, 0].mean(), run[:, 1].mean()) for run in runs]
    return series


def _chart(title: str, series: Series, x_label: str, name: str) -> str:
    if sum(map(len, series.values())) < 2:
        return ""
    metric = METRICS[name]
    factor, unit = (100, "%") if metric.unit == FRACTION else (1, metric.unit)
    scaled = {backend: [(x, factor * y) for x, y in run] for backend, run in series.items()}
    return f"<div><h2>{title}</h2>{chart(scaled, x_label, f'{metric.title} ({unit})')}</div>"


def _examples(scores: Scores) -> str:
    columns = "".join(
        f"<div><h3>{title}</h3>{''.join(map(_figure, frames))}</div>"
        for title, frames in (("Best frames", scores.best), ("Worst frames", scores.worst))
    )
    return (
        f"<h2>{escape(scores.backend)}</h2><p>Colour, estimate, truth (red is near, black is not "
        f"scored), and error (white is {_WHITE_AT_ERROR:.0%} or more).</p>"
        f'<div class="columns">{columns}</div>'
    )


def _figure(score: FrameScore) -> str:
    known = score.truth[np.isfinite(score.truth)]
    near, far = (0.7 * float(known.min()), 1.2 * float(known.max())) if known.size else (0.3, 8.0)
    error = np.nan_to_num(
        np.abs(np.nan_to_num(score.depth, posinf=0, neginf=0) - score.truth) / score.truth
    )
    grey = (255 * (error / _WHITE_AT_ERROR).clip(0, 1)).astype(np.uint8)
    panels = [depth_to_preview(depth, near, far) for depth in (score.depth, score.truth)]
    colour = np.zeros_like(panels[0]) if score.rgb is None else score.rgb
    picture = np.hstack([colour, *panels, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)])
    data = base64.b64encode(encode_picture(picture, ".jpg")).decode()
    caption = escape(f"{score.name}: off by {score.figures['abs_rel']:.1%} on average")
    return (
        f'<figure><img alt="{caption}" src="data:image/jpeg;base64,{data}">'
        f"<figcaption>{caption}</figcaption></figure>"
    )
