import json

import numpy as np
import pytest

from depth_perception import Camera, Estimate
from depth_perception.errors import DepthPerceptionError
from depth_perception.evaluation import gate
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.glossary import PROTOCOLS
from depth_perception.evaluation.reports.files import FILES, write_reports
from depth_perception.evaluation.reports.html import html_report
from depth_perception.evaluation.reports.verdict import headline_metrics, verdict
from depth_perception.evaluation.scores import Scores, score_frame
from depth_perception.utils.options import describe

CAMERA = Camera.from_hfov(16, 12, 60)
TRUTH = np.full(CAMERA.shape, 2, np.float32)


def scored(*factors, name="mine", protocol="reference", period_ns=10**8, **extra):
    scores = Scores(name, "a guess", protocol, latencies_ms=[20.0], extra=extra)
    for index, factor in enumerate(factors):
        stamp_ns = 10**9 + index * period_ns
        estimate = Estimate(camera=CAMERA, depth=TRUTH * factor, stamp_ns=stamp_ns)
        scores.add(score_frame(str(index), estimate, TRUTH, ScoringConfig(), False))
    return scores


@pytest.mark.parametrize(
    ("results", "sentence"),
    [
        ([(0.8, 0.9)], "0 is off by 15.0% on average and reads 15% too near overall."),
        ([(0.9, 1.1)], "0 is off by 10.0% on average and has its overall scale right to within 2%"),
        (
            [(1.5,), (1.1,)],
            "1 has the least error of the 2: it is off by 10.0% on average and reads",
        ),
        ([(1.1, np.nan)], "10% too far overall, and gives no depth for 50% of the pixels."),
        ([(np.nan,)], "0 gave no depth for any scored pixel."),
        ([(np.nan,), (3.0,)], "1 is off by 200.0%"),
        ([()], "No frame was scored"),
    ],
)
def test_the_page_leads_with_the_verdict(results, sentence):
    results = [scored(*factors, name=str(index)) for index, factors in enumerate(results)]
    assert sentence in html_report("bag", results, []).partition('class="cards"')[0]


def test_obstacles_lead_when_they_were_scored():
    plain = headline_metrics([scored(1, 1.1)])
    assert plain == ["delta1", "abs_rel", "scale_bias", "flicker", "latency_ms"]
    mounted = [scored(1, 1.1, obstacles_missed=0.25, obstacles_invented=0.5)]
    assert headline_metrics(mounted)[2:] == ["obstacles_missed", "obstacles_invented", "latency_ms"]
    assert "misses 25.0%" in verdict(mounted) and "invents 50.0%" in verdict(mounted)


@pytest.mark.parametrize(
    "protocol", next(spec.choices for spec in describe(ScoringConfig) if spec.name == "protocol")
)
def test_every_protocol_is_named_and_has_five_figures(protocol, tmp_path):
    results = [scored(1, 1.1, protocol=protocol)]
    write_reports([tmp_path / name for name in FILES], "bag", results, [])
    assert json.loads((tmp_path / "scores.json").read_text())["protocol"] == protocol
    assert PROTOCOLS[protocol] in (tmp_path / "report.html").read_text()
    assert len(headline_metrics(results)) == 5


def test_error_is_charted_over_time_only_if_stamps_advance():
    assert scored(1, 1, 1).seconds() == [0, 0.1, 0.2]
    assert "Error over time" in html_report("bag", [scored(0.9, 1.1)], [])
    assert "Error by frame" in html_report("bag", [scored(0.9, 1.1, period_ns=0)], [])


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("scale_bias", 0.1, 0.3),
        ("scale_bias", -0.1, -0.3),
        ("obstacles_missed", 0.1, 0.3),
        ("surface_iou@0.3", 0.3, 0.1),
        ("depth_ssim", 0.3, np.nan),
    ],
)
def test_the_gate_knows_which_way_is_better(name, good, bad):
    gate.enforce({"mine": {name: good}}, [(name, 0.2)])
    with pytest.raises(DepthPerceptionError, match="worse than"):
        gate.enforce({"mine": {name: bad}}, [(name, 0.2)])
