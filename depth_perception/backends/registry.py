"""Backends by name, and the sharing out of options among a chain's stages."""

from collections.abc import Iterator, Mapping
from importlib.metadata import EntryPoint, entry_points

from depth_perception.backends.base import Backend, Stage, StageOptions
from depth_perception.config import BackendConfig, RuntimeConfig
from depth_perception.errors import ConfigError
from depth_perception.utils.options import Option, build, describe, suggest

ENTRY_POINT_GROUP = "depth_perception.backends"
_BUILT_IN = {
    "mono": "mono.stage:Mono",
    "mono_accurate": "mono.stage:MonoAccurate",
    "mobilenet_dilated": "mono.stage:MobilenetDilated",
    "resnet_unet": "mono.stage:ResnetUnet",
    "dense_autoencoder": "mono.stage:DenseAutoencoder",
    "pix2pix": "mono.stage:Pix2pix",
    "semantic_pac": "mono.stage:SemanticPac",
    "hub": "external.hub:Hub",
    "onnx": "external.onnx_file:OnnxFile",
    "complete": "completion.stage:Complete",
    "ddrnet": "denoising.stage:Ddrnet",
    "lapden": "denoising.stage:Lapden",
    "passthrough": "passthrough:Passthrough",
}
_SHARED = {spec.name for spec in describe(StageOptions)}


def load_backend(name: str = "mono", **options: object) -> Backend:
    """Load a backend, or a chain such as `ddrnet,complete`.

    `device`, `runtime` and `threads` go to every stage. Any other option goes to the one stage that has it,
    or is scoped: `**{"complete.weights": path}`.
    """
    classes = _stage_classes(name)
    known = [spec.name for spec in stage_options(name)]
    shared = {key: value for key, value in options.items() if key in _SHARED}
    scoped = {_scope(key, known): value for key, value in options.items() if key not in _SHARED}
    stages = []
    for stage, stage_class in classes.items():
        own = {key.partition(".")[2]: scoped[key] for key in scoped if key.startswith(f"{stage}.")}
        stages.append(stage_class(build(stage_class.Options, {**shared, **own})))
    return Backend(",".join(classes), stages)


def load_configured(config: BackendConfig, scoped: Mapping[str, object]) -> Backend:
    """The backend that a node's or a command's settings ask for."""
    weights = {"weights": config.weights} if config.weights else {}
    shared = {spec.name: getattr(config, spec.name) for spec in describe(RuntimeConfig)}
    return load_backend(config.backend, **{**scoped, **weights, **shared})


def default_backend(has_depth: bool) -> str:
    return "complete" if has_depth else "mono"


def stage_options(name: str) -> Iterator[Option]:
    """The scoped options of a backend or chain."""
    for stage, stage_class in _stage_classes(name).items():
        for spec in describe(stage_class.Options, f"{stage}."):
            if spec.name.partition(".")[2] not in _SHARED:
                yield spec


def built_in_backends() -> list[str]:
    return list(_BUILT_IN)


def _stage_classes(chain: str) -> dict[str, type[Stage]]:
    classes: dict[str, type[Stage]] = {}
    for name in map(str.strip, chain.split(",")):
        if name in classes:
            raise ConfigError(f"backend {chain!r} names {name} twice")
        stage_class = _entry_point(name).load()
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
