"""An object's shape from three photographs that are 120 degrees apart."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from depth_perception.cli.flags import add_file_flags, add_flags, claim_outputs, read_flags
from depth_perception.errors import needs_extra
from depth_perception.reconstruction.config import MethodConfig, RigConfig
from depth_perception.utils.options import option


@dataclass(frozen=True)
class _Config(RigConfig, MethodConfig):
    kind: str = option(
        "",
        "What to save: a mesh, or voxels if --out ends in .npy.",
        choices=("", "mesh", "cloud", "voxels"),
    )
    size: float = option(1.0, "The object's longest side, which pictures do not tell.", (1e-6, 1e6))
    resolution: str = option("32", "Voxels along the grid.", choices=("32", "64", "128"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pictures", type=Path, nargs="+", metavar="PICTURE", help="Three, in order."
    )
    parser.add_argument(
        "--masks",
        type=Path,
        nargs="+",
        default=[],
        metavar="MASK",
        help="Three, white on the object; needed where the background is not plain or transparent.",
    )
    add_file_flags(parser, "NAME.ply, .glb, .obj or .stl; NAME.npy for voxels.")
    add_flags(parser, _Config)


def run(arguments: argparse.Namespace) -> None:
    config, out = read_flags(arguments, _Config), arguments.out
    kind = config.kind or ("voxels" if out.suffix.lower() == ".npy" else "mesh")
    with needs_extra("meshes"):
        from depth_perception.io.writers.mesh import check_suffix
        from depth_perception.reconstruction.three_views.hull import Hull
        from depth_perception.reconstruction.three_views.methods import load_method
        from depth_perception.reconstruction.three_views.photographs import read_photographs
        from depth_perception.reconstruction.three_views.rig import fit_rig
        from depth_perception.reconstruction.three_views.saving import save_shape

    check_suffix(out, kind)
    with claim_outputs(arguments) as claim:
        draft = claim.file(out)
        photographs = read_photographs(arguments.pictures, arguments.masks, config)
        method, rig = load_method(config), fit_rig(photographs, config)
        save_shape(draft, method(Hull.tight(rig.views)), kind, config.size, int(config.resolution))
    print(
        f"{config.method}: saved {out}, for an object that turned {rig.turn} before a camera "
        f"looking down by {rig.elevation_deg:.0f} degrees"
    )
