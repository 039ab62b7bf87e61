"""Typed options as ROS parameters."""

import difflib
from collections.abc import Iterable, Iterator

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from depth_perception.utils.options import Option


def declare(node: Node, options: Iterable[Option]) -> None:
    """Typed loosely, so that `hfov_deg:=70` is as good as `70.0`; `Option.check` does the checking."""
    for spec in options:
        if node.has_parameter(spec.name):
            continue
        described = {
            "description": spec.description,
            "additional_constraints": " | ".join(spec.choices),
            "dynamic_typing": True,
        }
        try:
            node.declare_parameter(
                spec.name, spec.default, ParameterDescriptor(**described, **_ranges(spec))
            )
        except InvalidParameterValueException:
            # A start-up value out of range must reach our own check, and not end the process.
            node.declare_parameter(spec.name, spec.default, ParameterDescriptor(**described))


def values(
    node: Node, options: Iterable[Option], changes: Iterable[Parameter] = ()
) -> dict[str, object]:
    """The options' values as they will be once `changes` are made."""
    changed = {parameter.name: parameter.value for parameter in changes}
    return {
        spec.name: changed[spec.name]
        if spec.name in changed
        else node.get_parameter(spec.name).value
        for spec in options
        if spec.name in changed or node.has_parameter(spec.name)
    }


def check(options: Iterable[Option], changes: Iterable[Parameter]) -> None:
    """Raise `ConfigError` for a change that its option does not take."""
    by_name = {spec.name: spec for spec in options}
    for change in changes:
        if change.name in by_name:
            by_name[change.name].check(change.value)


def slips(node: Node) -> Iterator[str]:
    """A warning for each given name that is nearly one of the node's. ROS passes over those.

    Names unlike the node's may be meant for others that share the file.
    """
    known = list(node.get_parameters_by_prefix(""))
    # rclpy has no public way to the overrides that were never declared.
    for name in sorted(node._parameter_overrides.keys() - set(known)):
        ungrouped = [each for each in known if each.endswith(f".{name}")]
        if close := ungrouped or difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.85):
            yield f"there is no parameter {name}, so it is ignored: did you mean {' or '.join(close)}?"


def _ranges(spec: Option) -> dict[str, object]:
    if spec.bounds is None:
        return {}
    low, high = map(type(spec.default), spec.bounds)
    if isinstance(spec.default, int):
        return {"integer_range": [IntegerRange(from_value=low, to_value=high)]}
    return {"floating_point_range": [FloatingPointRange(from_value=low, to_value=high)]}
