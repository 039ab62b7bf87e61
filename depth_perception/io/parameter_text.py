"""A ROS 2 parameter file as people save it, to text that ROS reads as they meant it."""

import re
from pathlib import Path

import yaml

from depth_perception.errors import ConfigError
from depth_perception.utils.text import read_text
from depth_perception.utils.yaml_text import check_aliases, read_document, yaml_problem


def read_parameter_text(path: str) -> str:
    """Every line keeps its number, so that ROS's own messages point at the right one."""
    file = Path(path).expanduser()
    try:
        _refuse_mixed_indents(path, read_text(file))
        text = read_document(file)
        if not text.strip():
            raise ConfigError(f"params_file {path}: it is empty")
        check_aliases(text)
        for event in reversed(list(yaml.parse(text, yaml.BaseLoader))):
            if isinstance(event, yaml.ScalarEvent) and event.end_mark and not event.style:
                end = event.end_mark.index
                start = end - len(event.value)
                text = text[:start] + quote_digits(text[start:end]) + text[end:]
    except OSError as error:
        raise ConfigError(f"params_file {path}: {str(error.strerror).lower()}") from error
    except yaml.YAMLError as error:
        raise ConfigError(f"params_file {path}: {yaml_problem(error)}") from error
    return text


def quote_digits(value: str) -> str:
    """ROS takes digits after a zero, as in a serial number, for a float or an octal number."""
    return f'"{value}"' if re.fullmatch(r"0\d+", value) else value


def _refuse_mixed_indents(path: str, text: str) -> None:
    """A wrong guess at a tab's width would move a parameter to another group."""
    indents = [re.match(r"[ \t]*(?=[^\s#])|", line) for line in text.split("\n")]
    tabbed, spaced = (
        [number for number, indent in enumerate(indents, 1) if indent and blank in indent[0]]
        for blank in "\t "
    )
    if tabbed and spaced:
        raise ConfigError(
            f"params_file {path}: line {tabbed[0]} is indented with a tab, and line {spaced[0]} "
            "with spaces: use spaces alone"
        )
