"""A process's ROS arguments and parameter files, as rclpy must get them."""

import itertools
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.signals import SignalHandlerOptions

from depth_perception.errors import ConfigError
from depth_perception.io.parameter_text import quote_digits, read_parameter_text


def init_rclpy(argv: Sequence[str], context: rclpy.Context | None = None) -> None:
    """Start rclpy on clean copies of the parameter files, with no signal handlers of its own.

    Raises:
        ConfigError: An argument or a parameter file cannot be read.
    """
    words, originals = list(argv), {}
    with tempfile.TemporaryDirectory() as folder:
        for index, (flag, word) in enumerate(itertools.pairwise(argv), 1):
            if flag == "--params-file":
                copy = Path(folder, f"{index}.yaml")
                copy.write_text(read_parameter_text(word), "utf-8")
                words[index], originals[str(copy)] = str(copy), word
            elif flag in ("-p", "--param"):
                name, sign, value = word.partition(":=")
                words[index] = name + sign + quote_digits(value)
        try:
            rclpy.init(args=words, context=context, signal_handler_options=SignalHandlerOptions.NO)
        except (rclpy_implementation.RCLError, rclpy_implementation.UnknownROSArgsError) as error:
            # rcl adds the places in its own source.
            cause = re.sub(r",? at \S+\.c(pp)?:\d+", "", " ".join(str(error).split()))
            for copy_name, original in originals.items():
                cause = cause.replace(copy_name, original)
            raise ConfigError(cause) from error
