"""Add the camera to your own Nav2 parameter file: to both costmaps, and to the collision monitor."""

import argparse
import os
import re
from pathlib import Path

from depth_perception.cli.flags import add_file_flags, claim_outputs
from depth_perception.errors import ConfigError
from depth_perception.io.nav2.blocks import DISTROS

_HIGHEST_CAMERA_M = 10.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("params", type=Path, help="Your Nav2 parameter file, which is only read.")
    add_file_flags(parser, "The merged file, to give Nav2 as params_file.")
    parser.add_argument(
        "--distro",
        choices=DISTROS,
        default=os.environ.get("ROS_DISTRO"),
        help="The robot's ROS release. Default: the one that is sourced.",
    )
    parser.add_argument(
        "--namespace", help="The depth node's namespace. Default: the robot's, as the file has it."
    )
    parser.add_argument(
        "--camera-height",
        type=float,
        default=0.0,
        metavar="METRES",
        help="Needed only for a camera more than 1.5 m above the floor.",
    )
    parser.add_argument(
        "--no-lidar",
        action="store_true",
        help="Switch off the monitor's scan sources, on a robot that has only the camera.",
    )


def run(arguments: argparse.Namespace) -> None:
    from depth_perception.io.nav2.merging import Nav2Setup, merge_parameters
    from depth_perception.io.parameter_text import read_parameter_text

    params, out, distro = arguments.params, arguments.out, arguments.distro
    if distro not in DISTROS:
        raise ConfigError(
            f"give --distro {' or '.join(DISTROS)}: ROS_DISTRO is {distro or 'unset'}"
        )
    if not 0 <= arguments.camera_height <= _HIGHEST_CAMERA_M:
        raise ConfigError(f"--camera-height must be from 0 to {_HIGHEST_CAMERA_M:g} metres")
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", arguments.namespace or "", re.ASCII):
        raise ConfigError(f"--namespace {arguments.namespace} is not a ROS name, such as robot1")
    setup = Nav2Setup(distro, arguments.namespace, arguments.camera_height, not arguments.no_lidar)
    with claim_outputs(arguments) as claim:
        draft = claim.file(out)
        content = read_parameter_text(str(params))
        try:
            text, report = merge_parameters(content, setup)
            draft.write_text(text, "utf-8")
            if merge_parameters(draft.read_text("utf-8"), setup)[0] != text:
                raise ConfigError("the merged file does not read back as it was written")
        except ConfigError as error:
            raise ConfigError(f"{params}: {error}") from error
    print(*report, f"saved {out}; give it to Nav2 as params_file", sep="\n")
    if distro == "humble":
        print("Humble's Nav2 starts no collision monitor: start it with nav2_humble.launch.py")
