"""What to read first: one sentence, and five figures."""

from collections.abc import Mapping, Sequence

from depth_perception.evaluation.glossary import METRICS
from depth_perception.evaluation.scores import Scores

_HEADLINES = 5
# The error by which each protocol ranks backends, and what else matters there, the most first.
_MATTERS = {
    "reference": (
        *("abs_rel", "obstacles_missed", "obstacles_invented", "scale_bias", "latency_ms"),
        *("delta1", "flicker", "rmse", "coverage", "rate_hz"),
    ),
    "completion": ("rmse", "mae", "scale_bias", "latency_ms", "coverage"),
    "sparse": ("rmse", "abs_rel", "scale_bias", "latency_ms", "delta1", "coverage"),
    "denoising": ("mae", "normal_deg", "scale_bias", "latency_ms", "coverage", "rmse"),
}
# Less than these is not worth a place in the sentence.
_NOTABLE_BIAS, _NOTABLE_GAPS = 0.02, 0.01


def main_error(results: Sequence[Scores]) -> str:
    return _MATTERS[results[0].protocol][0]


def headline_metrics(results: Sequence[Scores]) -> list[str]:
    """The five that matter most of those measured, in the glossary's order."""
    measured = {name for scores in results for name in scores.summary()}
    chosen = [name for name in _MATTERS[results[0].protocol] if name in measured][:_HEADLINES]
    return [name for name in METRICS if name in chosen]


def verdict(results: Sequence[Scores]) -> str:
    error = main_error(results)
    summaries = {scores.backend: scores.summary() for scores in results if scores.frames}
    if not summaries:
        return "No frame was scored, so nothing is known of the accuracy."
    answered = {name: figures for name, figures in summaries.items() if figures["coverage"]}
    if not answered:
        return f"{' and '.join(summaries)} gave no depth for any scored pixel."
    name = min(answered, key=lambda each: summaries[each][error])
    figures = summaries[name]
    subject = (
        name if len(answered) == 1 else f"{name} has the least error of the {len(answered)}: it"
    )
    how = "(RMS)" if error == "rmse" else "on average"
    *first, last = f"is off by {METRICS[error].spoken(figures[error])} {how}", *_findings(figures)
    return f"{subject} {', '.join(first)}{',' * (len(first) > 1)} and {last}."


def _findings(figures: Mapping[str, float]) -> list[str]:
    bias, gaps = figures["scale_bias"], 1 - figures["coverage"]
    findings = [
        f"reads {abs(bias):.0%} too {'far' if bias > 0 else 'near'} overall"
        if abs(bias) >= _NOTABLE_BIAS
        else f"has its overall scale right to within {_NOTABLE_BIAS:.0%}"
    ]
    if gaps >= _NOTABLE_GAPS:
        findings.append(f"gives no depth for {gaps:.0%} of the pixels")
    if "obstacles_missed" in figures:
        findings.append(f"misses {figures['obstacles_missed']:.1%} of the obstacle beams")
    if "obstacles_invented" in figures:
        findings.append(f"invents {figures['obstacles_invented']:.1%} of those it reports")
    return findings
