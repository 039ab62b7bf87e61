"""Train a network; run the same command again to resume."""

import argparse
from pathlib import Path

from depth_perception.cli.export import export_and_report
from depth_perception.cli.flags import add_data_flag, add_flags, read_flags
from depth_perception.errors import needs_extra
from depth_perception.training.config import TrainConfig


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_flag(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="For checkpoints and the model."
    )
    add_flags(parser, TrainConfig)
    parser.add_argument(
        "--no-export", dest="export", action="store_false", help="Do not make the INT8 model.onnx."
    )


def run(arguments: argparse.Namespace) -> None:
    config = read_flags(arguments, TrainConfig)
    with needs_extra("train"):
        from depth_perception.evaluation.table import aligned, figure_rows
        from depth_perception.training.checkpoint import checkpoint_shape
        from depth_perception.training.tasks.registry import create_task
        from depth_perception.training.trainer import CHECKPOINT_FILE, MODEL_FILE, Trainer

        network = config.network or ("" if config.from_ else "mono")
        shape = checkpoint_shape(arguments.out / CHECKPOINT_FILE, network)
        figures = Trainer(create_task(arguments.data, config, shape), config, arguments.out).run()
    if not figures:
        return
    print(aligned(figure_rows("held out", figures)))
    model = arguments.out / MODEL_FILE
    print(f"saved {model}", flush=True)
    if arguments.export:
        export_and_report(model, arguments.data, model.with_suffix(".onnx"), "int8")
