"""`depth-perception`. Each command imports what it needs only when it runs."""

import argparse
import signal
import sys
from collections.abc import Sequence
from types import ModuleType

from depth_perception import __version__
from depth_perception.cli import (
    capture,
    demo,
    eval,
    export,
    nav2_config,
    play,
    reconstruct,
    render,
    run,
    train,
)
from depth_perception.cli.flags import flags_named_in
from depth_perception.errors import DepthPerceptionError, needs_extra
from depth_perception.memory import keep_freed_memory

_COMMANDS = (demo, run, play, eval, capture, render, train, export, reconstruct, nav2_config)
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="depth-perception", description="Metric depth and point clouds from any camera."
    )
    parser.add_argument("--version", action="version", version=__version__)
    _add_commands(parser, _COMMANDS)
    arguments = parser.parse_args(argv)
    keep_freed_memory()
    # So that being terminated cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with needs_extra():
            arguments.run(arguments)
    except DepthPerceptionError as error:
        print(f"error: {error}{flags_named_in(str(error), arguments.parser)}", file=sys.stderr)
        return 1
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        print(f"error: {cause}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _add_commands(parser: argparse.ArgumentParser, modules: Sequence[ModuleType]) -> None:
    """A module has `add_arguments` and `run`, or `COMMANDS` of its own."""
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in modules:
        name = module.__name__.rpartition(".")[2].replace("_", "-")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        if hasattr(module, "COMMANDS"):
            _add_commands(command, module.COMMANDS)
        else:
            module.add_arguments(command)
            command.set_defaults(run=module.run, parser=command)
