"""The multigrid solver against SciPy's `splu` on the same 480x640 systems."""

import functools
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse.linalg

from benchmarks.figures import Figure, samples, side_by_side
from benchmarks.peers.direct_solve import normal_equations
from depth_perception import load_backend
from depth_perception.backends.completion.least_squares import Terms, completion_problem
from depth_perception.backends.completion.multigrid import solve
from depth_perception.backends.completion.stage import guide_from
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.protocols import Protocol


def run(data: Path) -> Iterator[Figure]:
    """Ours is timed cold, with its hierarchy's set-up; `splu` is handed its matrix ready."""
    systems = {
        "all 307,200 pixels unknown but 500": ScoringConfig(protocol="sparse"),
        "large holes, measured pixels eliminated for both": ScoringConfig(
            protocol="completion", holes=str(data / "holes" / "large")
        ),
    }
    mono = load_backend("mono")
    for name, scoring in systems.items():
        ours, theirs, errors = [], [], []
        for index, sample in samples(data / "nyu", every=221):
            frame = Protocol(scoring, "complete", uses_depth=True)(index, sample).frame
            problem = completion_problem(
                np.log(frame.depth), guide_from(mono(frame).network_maps, 1), Terms()
            )
            matrix, right_side = normal_equations(problem)
            start = time.perf_counter()
            exact = scipy.sparse.linalg.splu(matrix).solve(right_side)
            theirs.append(1000 * (time.perf_counter() - start))
            ours.append(side_by_side({"ours": functools.partial(solve, problem)}, rounds=1)["ours"])
            errors.append(
                100 * np.sqrt(np.mean((solve(problem)[np.isfinite(problem.weight)] - exact) ** 2))
            )
        yield Figure(f"{name}: splu", float(np.mean(theirs)), "ms")
        yield Figure("multigrid", float(np.mean(ours)), "ms")
        yield Figure("faster by", sum(theirs) / sum(ours), "x", at_least=50)
        yield Figure(
            "RMS difference in depth on the unknown pixels, worst frame",
            max(errors),
            "%",
            at_most=0.5,
        )
