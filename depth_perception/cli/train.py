"""Train a network; run the same command again to resume."""

import argparse
from pathlib import Path

from depth_perception.cli.export import export_and_report
from depth_perception.cli.flags import add_data_flag, add_flags, read_flags
from depth_perception.errors import needs_extra
from depth_perception.training.config import TrainConfig
from depth_perception.utils.claims import Claim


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
    config, out = read_flags(arguments, TrainConfig), arguments.out
    with needs_extra("train"), Claim() as claim:
        from depth_perception.evaluation.table import aligned, figure_rows
        from depth_perception.training.checkpoint import checkpoint_shape
        from depth_perception.training.distributed import process_rank
        from depth_perception.training.run_folder import holds_finished_run
        from depth_perception.training.tasks.registry import create_task
        from depth_perception.training.trainer import CHECKPOINT_FILE, MODEL_FILE, Trainer

        if is_first := process_rank() == 0:
            claim.folder(out)
        model, is_finished = out / MODEL_FILE, holds_finished_run(out)
        network = config.network or ("" if config.from_ else "mono")
        shape = checkpoint_shape(out / CHECKPOINT_FILE, network)
        # This also refuses a finished run that had other options or data.
        trainer = Trainer(create_task(arguments.data, config, shape), config, out)
        figures = {} if is_finished else trainer.run()
        if not is_first:
            return
        if is_finished:
            print(f"nothing was trained: this run has finished already, as {model}")
        else:
            print(aligned(figure_rows("held out", figures)))
            print(f"saved {model}", flush=True)
        if arguments.export and not (exported := model.with_suffix(".onnx")).exists():
            export_and_report(model, arguments.data, exported, "int8")
