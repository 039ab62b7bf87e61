"""Estimate depth for a photograph, folder, video, webcam or bag, and save it."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from depth_perception.cli.flags import (
    add_backend_option_flag,
    add_flags,
    add_out_flags,
    claim_outputs,
    read_flags,
)
from depth_perception.cli.notes import print_warnings
from depth_perception.cli.threads import limit_opencv_threads
from depth_perception.config import BackendConfig, PipelineConfig, SourceConfig
from depth_perception.errors import ConfigError
from depth_perception.utils.options import suggest

KINDS = ("depth", "cloud", "objects", "safety", "preview", "video", "bag")


@dataclass(frozen=True)
class RunConfig(PipelineConfig, SourceConfig, BackendConfig):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", help="A file, a folder, or a webcam's number.")
    add_out_flags(parser, required=True)
    parser.add_argument(
        "--save",
        metavar="KIND,...",
        help=f"Any of {', '.join(KINDS)}. Default: depth, cloud, objects, and a preview of a "
        "photograph or a video of anything longer.",
    )
    add_backend_option_flag(parser)
    add_flags(parser, RunConfig)


def run(arguments: argparse.Namespace) -> None:
    config = read_flags(arguments, RunConfig)
    kinds = [kind.strip() for kind in arguments.save.split(",")] if arguments.save else []
    for kind in set(kinds) - set(KINDS):
        raise ConfigError(f"--save {kind!r}: {suggest(kind, KINDS)}")
    if config.objects.source == "topic":
        raise ConfigError("--objects-source topic is for the live node: use labels or detector")
    out: Path = arguments.out

    from depth_perception.batch import Batch
    from depth_perception.io.recordings import open_recording
    from depth_perception.io.writers.inputs import files_of
    from depth_perception.io.writers.results import Writer, refuse_recording_folder

    with open_recording(arguments.input, config) as recording:
        refuse_recording_folder(recording.path, out)
        limit_opencv_threads(recording, config.threads)
        batch = Batch(recording, config, recording.has_depth, dict(arguments.set))
        entries = batch.entries()
        kinds = kinds or [
            "depth",
            "cloud",
            "objects",
            "video" if recording.is_sequence else "preview",
        ]
        with (
            claim_outputs(arguments, files_of(recording)) as claim,
            Writer(out, kinds, recording, claim) as writer,
        ):
            try:
                for frame, append in batch.run(
                    entries,
                    config,
                    lambda each: (each, writer.save(each.index, each.name, each.result)),
                    outputs=writer.outputs,
                ):
                    append()
                    if problem := frame.result.estimate.problem:
                        recording.note(f"some frames could not be judged: {problem}")
                    if warning := frame.result.estimate.warning:
                        recording.note(f"in some frames {warning}")
                    if {"safety", "bag"} & set(kinds) and (problem := frame.result.stream_problem):
                        recording.note_once("some frames would stop a robot", problem)
                    if writer.frames == 1 and (warning := frame.sample.frame.camera.warning):
                        recording.note(warning)
            except KeyboardInterrupt:
                # That is how a webcam's recording ends.
                if not recording.is_endless:
                    raise
    if arguments.overwrite and (older := writer.files_of_other_runs()):
        recording.note(f"{out} still holds {older} files of frames that this run did not have")
    print_warnings(recording.notes)
    count = writer.frames
    print(
        f"{batch.backend.name}: saved {', '.join(kinds)} of {count} frame{'s' * (count != 1)} in {out}"
    )
