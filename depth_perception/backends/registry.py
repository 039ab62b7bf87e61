"""Backends by name, and the sharing out of options among a chain's stages."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points

from depth_perception.backends.base import Backend, Stage, StageOptions
from depth_perception.config import BackendConfig, RuntimeConfig
from depth_perception.errors import ConfigError
from depth_perception.utils.options import Option, build, describe, suggest
from depth_perception.weights.catalogue import NETWORKS

ENTRY_POINT_GROUP = "depth_perception.backends"
_BUILT_IN = {
    **{name: entry.stage for name, entry in NETWORKS.items() if entry.stage},
    "complete": "completion.stage:Complete",
    "hub": "external.hub:Hub",
    "onnx": "external.onnx_file:OnnxFile",
    "passthrough": "passthrough:Passthrough",
    "stereo": "stereo.stage:Stereo",
}
_SHARED = {spec.name for spec in describe(StageOptions)}


def load_backend(name: str = "mono", **options: object) -> Backend:
    """Load a backend, or a chain such as `ddrnet,complete`.

    The options `device`, `runtime` and `threads` go to every stage. Any other, such as `patches=63`, goes
    to the one stage that has it. If several have it, name the stage: `**{"complete.weights": path}`.
    """
    classes = _stage_classes(name)
    known = [spec.name for spec in stage_options(name)]
    shared = {key: value for key, value in options.items() if key in _SHARED}
    scoped = {_scope(key, known): value for key, value in options.items() if key not in _SHARED}
    stages = []
    for stage, stage_class in classes.items():
        specs = _scoped_options(stage, stage_class)
        own = {specs[key].name: scoped[key] for key in scoped.keys() & specs.keys()}
        stages.append(stage_class(build(stage_class.Options, {**shared, **own})))
    return Backend(",".join(classes), stages)


def load_configured(config: BackendConfig, scoped: Mapping[str, object]) -> Backend:
    """The backend that a node's or a command's settings ask for."""
    weights = {"weights": config.weights} if config.weights else {}
    shared = {spec.name: getattr(config, spec.name) for spec in describe(RuntimeConfig)}
    return load_backend(config.backend, **{**scoped, **weights, **shared})


def default_backend(has_depth: bool, has_pair: bool = False) -> str:
    return "complete" if has_depth else "stereo" if has_pair else "mono"


def stage_options(name: str) -> Iterator[Option]:
    """The scoped options of a backend or chain."""
    specs = {
        scoped: replace(spec, name=scoped)
        for stage, stage_class in _stage_classes(name).items()
        for scoped, spec in _scoped_options(stage, stage_class).items()
    }
    yield from specs.values()


def built_in_backends() -> list[str]:
    return list(_BUILT_IN)


def _scoped_options(stage: str, stage_class: type[Stage]) -> dict[str, Option]:
    """A stage's own options, by their full names."""
    scopes = stage_class.Options.SCOPES
    return {
        f"{scopes.get(spec.name, stage)}.{spec.name}": spec
        for spec in describe(stage_class.Options)
        if spec.name not in _SHARED
    }


def _stage_classes(chain: str) -> dict[str, type[Stage]]:
    classes: dict[str, type[Stage]] = {}
    for name in map(str.strip, chain.split(",")):
        if name in classes:
            raise ConfigError(f"backend {chain!r} names {name} twice")
        stage_class = _entry_point(name).load()
        if name in NETWORKS:
            stage_class = type(stage_class.__name__, (stage_class,), {"network": name})
        if classes and stage_class.uses_pair:
            raise ConfigError(f"backend {chain!r}: {name} makes the depth, so put it first")
        if classes and not stage_class.uses_depth:
            raise ConfigError(
                f"backend {chain!r}: {name} estimates from colour and would discard the depth "
                "before it; use it alone, or use complete to fill a sensor's holes"
            )
        classes[name] = stage_class
    return classes


def _entry_point(name: str) -> EntryPoint:
    if name in _BUILT_IN:
        return EntryPoint(name, f"{__package__}.{_BUILT_IN[name]}", ENTRY_POINT_GROUP)
    plugins = {plugin.name: plugin for plugin in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in plugins:
        raise ConfigError(f"unknown backend {name!r}: {suggest(name, [*_BUILT_IN, *plugins])}")
    return plugins[name]


def _scope(key: str, known: list[str]) -> str:
    matches = [name for name in known if key in (name, name.partition(".")[2])]
    if len(matches) > 1:
        raise ConfigError(f"option {key!r} is ambiguous in a chain: use {' or '.join(matches)}")
    if not matches:
        raise ConfigError(f"unknown backend option {key!r}: {suggest(key, known)}")
    return matches[0]
