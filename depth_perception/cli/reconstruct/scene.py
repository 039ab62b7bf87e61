"""Fuse the depth of a moving camera into a coloured mesh or cloud."""

import argparse
import contextlib
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from depth_perception.cli.flags import (
    add_backend_option_flag,
    add_file_flags,
    add_flags,
    claim_outputs,
    read_flags,
)
from depth_perception.cli.notes import print_warnings
from depth_perception.cli.threads import limit_opencv_threads
from depth_perception.config import (
    BackendConfig,
    MountConfig,
    PipelineConfig,
    RobotConfig,
    SourceConfig,
)
from depth_perception.errors import ConfigError, InputError
from depth_perception.reconstruction.config import SceneConfig
from depth_perception.utils.claims import new_folder
from depth_perception.utils.options import option, part_of

if TYPE_CHECKING:
    from depth_perception.geometry.mesh import Mesh
    from depth_perception.reconstruction.scenes.recorded import RecordedScene


@dataclasses.dataclass(frozen=True)
class _Config(MountConfig, SourceConfig, BackendConfig, SceneConfig):
    kind: str = option("mesh", "What to save.", choices=("mesh", "cloud"))
    robot: RobotConfig = dataclasses.field(default_factory=RobotConfig)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", help="A bag, folder or video, or a webcam's number.")
    add_file_flags(parser, "NAME.ply or NAME.glb. A picture goes beside it, as NAME.preview.png.")
    parser.add_argument(
        "--pairs",
        type=Path,
        metavar="DIR",
        help="A new folder for raw and clean depth, to train on.",
    )
    add_backend_option_flag(parser)
    add_flags(parser, _Config)


def run(arguments: argparse.Namespace) -> None:
    config, out = read_flags(arguments, _Config), arguments.out
    from depth_perception.backends.registry import default_backend
    from depth_perception.io.recordings import open_recording
    from depth_perception.io.writers.folder import FolderWriter
    from depth_perception.io.writers.inputs import files_of
    from depth_perception.io.writers.mesh import check_suffix
    from depth_perception.reconstruction.scenes.pairs import PairWriter
    from depth_perception.reconstruction.scenes.recorded import RecordedScene

    check_suffix(out, config.kind)
    picture = out.with_suffix(".preview.png")
    with (
        new_folder(arguments.pairs) if arguments.pairs else contextlib.nullcontext(),
        open_recording(arguments.input, config) as recording,
    ):
        pairs = FolderWriter(arguments.pairs) if arguments.pairs else None
        limit_opencv_threads(recording, config.threads)
        # Fusing fills a sensor's holes with what other frames measured, which beats a guess.
        uses_depth = recording.has_depth and not recording.prefers_pair
        name = config.backend or (
            "passthrough" if uses_depth else default_backend(False, recording.has_pair)
        )
        scene = RecordedScene(
            recording, config, dataclasses.replace(config, backend=name), dict(arguments.set)
        )
        if pairs and not scene.batch.backend.uses_depth:
            raise ConfigError("--pairs needs a depth sensor's frames, and a backend that uses them")
        with claim_outputs(arguments, files_of(recording)) as claim:
            drafts = claim.file(out), claim.file(picture)
            try:
                scene.fuse(part_of(config, PipelineConfig))
            except KeyboardInterrupt:
                if not recording.is_endless:
                    raise
            print_warnings(recording.notes)
            summary = f"{name}, with poses from {scene.pose_source}: {scene.fusion.summary()}"
            mesh = scene.fusion.volume.mesh()
            if not len(mesh.triangles):
                raise InputError(f"no surface was found; {summary}")
            print(summary)
            _save(scene, mesh, config.kind, *drafts)
        print(f"saved {out} and {picture}", flush=True)
        if pairs:
            writer = PairWriter(pairs, mesh)
            for frame, pose in scene.posed_frames():
                writer.offer(frame, pose)
            print(
                f"saved {pairs.count} well-aligned pairs of {scene.fusion.volume.frames} in {pairs.out}"
            )


def _save(scene: "RecordedScene", mesh: "Mesh", kind: str, out: Path, picture: Path) -> None:
    from depth_perception.io.writers.mesh import save_mesh
    from depth_perception.reconstruction.scenes.preview import preview
    from depth_perception.utils.atomic import write_file
    from depth_perception.utils.images import encode_picture

    save_mesh(out, mesh if kind == "mesh" else mesh.as_cloud(), scene.fusion.up)
    write_file(picture, encode_picture(preview(mesh, scene.fusion.mean_pose), ".png"))
