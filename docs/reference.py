"""Write reference.md from the tables that the node itself uses: `make docs`."""

from collections.abc import Iterable
from pathlib import Path

from depth_perception.backends.registry import built_in_backends, stage_options
from depth_perception.config import NodeConfig, RealSenseConfig
from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.reconstruction.config import FusionNodeConfig
from depth_perception.utils.options import Option, describe

PAGE = Path(__file__).with_suffix(".md")

_INPUTS = """\
| topic | type | |
|---|---|---|
| `image`, `camera_info` | Image or CompressedImage; CameraInfo | The colour camera. |
| `depth`, `depth_camera_info` | Image or CompressedImage; CameraInfo | For RGB-D backends. |
| `distrust` | Image | Not zero where depth is to be replaced. The last one applies; it may be latched. |
| `anchor/scan`, `anchor/points` | LaserScan; PointCloud2 | Ranges that anchor a monocular scale. |
| `detections` | Detection2DArray | Boxes in `image`, with its stamp, if `objects.source` is `topic`. |
"""
_QOS = """\
Outputs are reliable with a history of two, which matches both kinds of subscriber. Inputs are
reliable, and turn best-effort while any publisher is. Override either with the usual parameters,
such as `qos_overrides./image.subscription.reliability: best_effort`.
"""
_FUSION = """\
Its name is `fusion`, and it has these in place of the outputs above. Diagnostics count `frames_fused` and
`frames_skipped`. A change that would discard the map is refused until `~/reset`.

| name | type | |
|---|---|---|
| `~/map` | PointCloud2 | Coloured and latched; thinned to 500,000 points at most. |
| `~/save` | Trigger | Writes the mesh to `map.file`, and answers with the path. |
| `~/reset` | Trigger | Empties the map. |
"""
_DIAGNOSTICS = """\
`/diagnostics` has one status a node, each second and whenever a fault comes or goes.

| key | |
|---|---|
| `rate_hz`, `input_rate_hz` | Results and input frames, over the last two seconds. |
| `latency_ms`, `latency_p95_ms` | From the image's stamp to publishing. |
| `backend`, `device` | What runs, and where. |
| `patches` | The size at which the colour network sees the image. |
| `frames_received`, `frames_published` | Since the start. |
| `frames_dropped` | Passed over for a newer frame. |
| `frames_lost` | Sent by the camera, and never received. |
| `safety` | What the guard says: `go`, or `stop` and its [cause](nav2.md#go-or-stop). |
| `scale`, `scale_anchor`, `floor` | The scale correction, its source and age, and the camera's height. |
"""


def page() -> str:
    outputs = "".join(
        f"| `~/{o.topic}` | {o.msgtype.rpartition('/')[2]} | {o.description} |\n" for o in OUTPUTS
    )
    common = list(describe(NodeConfig))
    scoped = dict.fromkeys(spec for name in built_in_backends() for spec in stage_options(name))
    return f"""# Topics and parameters

`make docs` writes this page from the source.

## Subscribed

{_INPUTS}
## Published

Every output has its input's stamp, except [the guard's own stops](nav2.md#the-guard). Images and
clouds are in the optical frame; `~/scan` and `~/nearest` are in `<optical frame>_level`. An output
with no subscriber is not computed.

| topic | type | |
|---|---|---|
{outputs}
{_QOS}
{_DIAGNOSTICS}
## Parameters

Give them as launch arguments (`cloud.max_range:=5`), or in a copy of `config/mono.yaml` as
`params_file:=`; arguments win. `--show-args` lists the others, such as topics, `namespace` and `rviz`.
All can be changed while the node runs; a refused value leaves the old one in force. Where `run`
has the same setting, it is spelt `--cloud-max-range`.

{_table(common)}
### Backends

On the command line these are `--set complete.grid_width=160`; in Python, keywords of `load_backend`.

{_table(scoped)}
### realsense_node

{_table(spec for spec in describe(RealSenseConfig) if spec not in common)}
### fusion_node

{_FUSION}
{_table(spec for spec in describe(FusionNodeConfig) if spec not in common)}"""


def _table(options: Iterable[Option]) -> str:
    rows = ["| name | default | values | |\n|---|---|---|---|\n"]
    for spec in options:
        allowed = ", ".join(spec.choices) or (
            "{:g} to {:g}".format(*spec.bounds) if spec.bounds else ""
        )
        default = str(spec.default).lower() if isinstance(spec.default, bool) else spec.default
        rows.append(f"| `{spec.name}` | {default} | {allowed} | {spec.description} |\n")
    return "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
