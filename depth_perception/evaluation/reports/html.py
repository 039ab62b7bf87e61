"""One self-contained page of scores."""

import base64
from collections.abc import Sequence
from html import escape

import cv2
import numpy as np

from depth_perception.evaluation.reports.charts import chart
from depth_perception.evaluation.scores import FrameScore, Scores, summary_rows
from depth_perception.geometry.preview import depth_to_preview
from depth_perception.utils.images import encode_picture

_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 64rem;
  margin: 2rem auto; padding: 0 1rem; color: #222 }
h1, figcaption { overflow-wrap: anywhere }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 2px 14px; text-align: right; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left }
.columns { display: flex; flex-wrap: wrap; gap: 0 2rem } .columns > div { flex: 1 1 22rem }
svg { font-size: 12px; width: 100% } figure { margin: 0 0 1rem } img { width: 100% }
.note { background: #fff3cd; padding: .5rem 1rem }
"""
_WHITE_AT_ERROR = 0.5


def html_report(source: str, results: Sequence[Scores], notes: Sequence[str]) -> str:
    header, *rows = summary_rows(results)
    table = _row("th", header) + "".join(_row("td", row) for row in rows)
    by_distance = {
        scores.backend: [
            (min((a + b) / 2, 1.5 * a + 1), 100 * v)
            for (a, b), v in scores.abs_rel_by_distance().items()
        ]
        for scores in results
    }
    summaries = {scores.backend: scores.summary() for scores in results}
    trade_off = {
        name: [(s["latency_ms"], s["delta1"])]
        for name, s in summaries.items()
        if {"latency_ms", "delta1"} <= s.keys()
    }
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Depth scores: {escape(source)}</title><style>{_STYLE}</style>
<h1>Depth scores: {escape(source)}</h1>
{"".join(f'<p class="note">{escape(note)}</p>' for note in notes)}
<div class="columns"><div><h2>Scores</h2><table>{table}</table>
<p>Means over frames; depth errors are in metres. Latency is {escape(results[0].timing)}.</p></div>
<div><h2>Error by distance</h2>{chart(by_distance, "true distance (m)", "mean relative error (%)")}
<h2>Speed against accuracy</h2>{chart(trade_off, "latency (ms)", "share within 25% (delta1)")}</div></div>
{"".join(map(_examples, results))}
</html>
"""


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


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
    caption = escape(f"{score.name}: AbsRel {score.figures['abs_rel']:.3f}")
    return (
        f'<figure><img alt="{caption}" src="data:image/jpeg;base64,{data}">'
        f"<figcaption>{caption}</figcaption></figure>"
    )
