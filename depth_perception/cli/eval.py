"""Score backends against a recording's own depth, a running node, or object methods."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from depth_perception.cli.flags import (
    add_backend_option_flag,
    add_flags,
    add_out_flags,
    claim_outputs,
    read_flags,
)
from depth_perception.cli.notes import print_warnings
from depth_perception.cli.threads import limit_opencv_threads
from depth_perception.config import (
    AnchorConfig,
    BackendConfig,
    MountConfig,
    ObstacleConfig,
    PipelineConfig,
    RobotConfig,
    RuntimeConfig,
    SourceConfig,
)
from depth_perception.errors import ConfigError, needs_extra
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.reconstruction.config import MethodConfig
from depth_perception.utils.options import build, option, part_of

if TYPE_CHECKING:
    from depth_perception.evaluation.scores import Scores


@dataclass(frozen=True)
class EvalConfig(MountConfig, ScoringConfig, SourceConfig, RuntimeConfig):
    anchor: AnchorConfig = field(default_factory=AnchorConfig)
    obstacles: ObstacleConfig = field(default_factory=ObstacleConfig)
    robot: RobotConfig = field(default_factory=RobotConfig)
    estimate_topic: str = option("depth_perception/depth/image", "With --live: the depth to score.")
    namespace: str = option("", "With --live: the namespace of relative topics.")
    duration: float = option(
        0.0, "With --live: seconds to listen; 0 listens until Ctrl-C.", (0.0, 1e9)
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("input", nargs="?", help="A bag, folder or .mat file that holds depth.")
    source.add_argument(
        "--live",
        action="store_true",
        help="Score --estimate-topic against --depth-topic (default: depth).",
    )
    parser.add_argument(
        "--backend",
        action="append",
        metavar="NAME[=WEIGHTS]",
        help="A backend or chain to score, perhaps with its own model file. May be repeated.",
    )
    parser.add_argument(
        "--method",
        action="append",
        metavar="NAME[=WEIGHTS]",
        help="Score this object method instead, on triplets from `reconstruct data`. May be repeated.",
    )
    add_out_flags(parser, required=False)
    parser.add_argument(
        "--fail-under",
        action="append",
        default=[],
        metavar="[METRIC=]LIMIT",
        help="Exit with 1 if delta1, or the metric named, is worse than this. May be repeated.",
    )
    add_backend_option_flag(parser)
    add_flags(parser, EvalConfig)


def run(arguments: argparse.Namespace) -> None:
    config = read_flags(arguments, EvalConfig)
    with needs_extra("recordings"):
        from depth_perception.evaluation import gate
        from depth_perception.evaluation.reports import files as report

    limits = [gate.parse_limit(text) for text in arguments.fail_under]
    if arguments.method:
        if not arguments.input or arguments.backend:
            raise ConfigError("--method takes a folder of triplets, and no --backend or --live")
        gate.enforce(_shapes(arguments, config), limits)
        return
    with claim_outputs(arguments) as claim:
        drafts = [claim.file(arguments.out / name) for name in report.FILES if arguments.out]
        results, notes = _live(config) if arguments.live else _recorded(arguments, config)
        print_warnings(notes)
        print(report.text_table(results))
        if drafts:
            report.write_reports(drafts, arguments.input or config.estimate_topic, results, notes)
    if drafts:
        print(f"saved {', '.join(report.FILES)} in {arguments.out}")
    gate.enforce({scores.backend: scores.summary() for scores in results}, limits)


def _shapes(arguments: argparse.Namespace, config: EvalConfig) -> dict[str, dict[str, float]]:
    from depth_perception.evaluation import shapes
    from depth_perception.evaluation.table import aligned, figure_rows
    from depth_perception.reconstruction.three_views.methods import load_method

    methods = {}
    for choice in arguments.method:
        name, _, weights = choice.partition("=")
        given = {**vars(part_of(config, RuntimeConfig)), "method": name, "weights": weights}
        methods[choice] = load_method(build(MethodConfig, given))
    root = Path(arguments.input)
    with claim_outputs(arguments) as claim:
        draft = arguments.out and claim.file(arguments.out / shapes.FILE)
        results = {
            choice: shapes.evaluate_shapes(root, method, config.max_frames)
            for choice, method in methods.items()
        }
        print(aligned(figure_rows("", results)))
        if draft:
            shapes.write_report(draft, arguments.input, results)
    if draft:
        print(f"saved {shapes.FILE} in {arguments.out}")
    return results


def _recorded(
    arguments: argparse.Namespace, config: EvalConfig
) -> tuple[list["Scores"], list[str]]:
    from depth_perception.backends.registry import default_backend
    from depth_perception.evaluation.evaluate import evaluate
    from depth_perception.io.recordings import open_recording

    results, scoped = [], dict(arguments.set)
    with open_recording(arguments.input, config, usual_split="test") as recording:
        limit_opencv_threads(recording, config.threads)
        usual = default_backend(config.protocol != "reference", recording.has_pair)
        for choice, names in _option_names(arguments.backend or [usual], scoped).items():
            name, _, weights = choice.partition("=")
            backend = BackendConfig(config.device, config.runtime, config.threads, name, weights)
            own = {option: scoped[option] for option in scoped.keys() & names}
            results.append(
                evaluate(recording, backend, config, own, part_of(config, PipelineConfig))
            )
            results[-1].backend = choice
    return results, recording.notes


def _option_names(choices: list[str], scoped: dict[str, str]) -> dict[str, set[str]]:
    """Listing each backend's options also finds a wrong name before any work."""
    from depth_perception.backends.registry import stage_options

    known = {
        choice: {spec.name for spec in stage_options(choice.partition("=")[0])}
        for choice in choices
    }
    for name in scoped.keys() - set().union(*known.values()):
        raise ConfigError(
            f"--set {name}: no backend here has that option; write it as STAGE.OPTION"
        )
    return known


def _live(config: EvalConfig) -> tuple[list["Scores"], list[str]]:
    if part_of(config, PipelineConfig) != PipelineConfig():
        raise ConfigError(
            "--live scores depth as it is published: give the mount and anchors to the node"
        )
    with needs_extra("ros"):
        from depth_perception.ros.tools.scorer import score_live

    scores, notes = score_live(
        config.estimate_topic, config, config, config.duration, config.namespace
    )
    return [scores], notes
