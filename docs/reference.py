"""Write reference.md from the tables that the node itself uses: `make docs`."""

from collections.abc import Iterable
from pathlib import Path

from depth_perception.backends.registry import built_in_backends, stage_options
from depth_perception.config import NodeConfig, RealSenseConfig
from depth_perception.evaluation.glossary import DEPTH_GROUPS, SHAPE_METRICS, UNKNOWN_PIXELS, Metric
from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.reconstruction.config import FusionNodeConfig
from depth_perception.utils.options import Option, describe

PAGE = Path(__file__).with_suffix(".md")

_INPUTS = """\
| topic | type | meaning |
|---|---|---|
| `image` | Image or CompressedImage | The colour image. |
| `camera_info` | CameraInfo | The colour camera's intrinsics. |
| `depth` | Image or CompressedImage | A sensor's depth, for the backends that use it. |
| `depth_camera_info` | CameraInfo | The depth camera's intrinsics. |
| `disparity` | DisparityImage | It stands in for `depth`, if nothing comes on that. |
| `right/image` | Image or CompressedImage | With `image`, a [stereo pair](stereo.md). |
| `right/camera_info` | CameraInfo | The right camera's intrinsics, with the baseline. |
| `distrust` | Image | A mask, not zero where the sensor's depth is to be replaced. It may be latched. |
| `anchor/scan` | LaserScan | Ranges that correct the [scale](nav2.md#scale) of depth from colour. |
| `anchor/points` | PointCloud2 | The same, as points. |
| `odom` | Odometry | The robot's motion, which [corrects](odometry.md) depth from colour. |
| `detections` | Detection2DArray | Boxes in `image`, with its stamp, if `objects.source` is `topic`. |
"""
_QOS = """\
The outputs are reliable with a history of two, so both reliable and best-effort subscribers receive them.
The node subscribes as reliable, and switches to best-effort while any publisher of that topic is
best-effort. You can override either with the usual parameters,
such as `qos_overrides./image.subscription.reliability: best_effort`.
"""
_FUSION = """\
This node is named `fusion`. It has one topic and two services in place of the outputs above, and its
diagnostics count `frames_fused` and `frames_skipped`. A change of parameters that would discard the map is
refused until you call `~/reset`.

| name | type | meaning |
|---|---|---|
| `~/map` | PointCloud2 | The coloured map, latched and thinned to 500,000 points at most. |
| `~/save` | Trigger | Writes the mesh to `map.file`, and answers with the path. |
| `~/reset` | Trigger | Empties the map. |
"""
_DIAGNOSTICS = """\
Each node publishes its status on `/diagnostics` every second, and whenever a fault comes or goes.

| key | meaning |
|---|---|
| `rate_hz`, `input_rate_hz` | The rates of results and of input frames, over the last two seconds. |
| `latency_ms`, `latency_p95_ms` | The time from the image's stamp to publishing, and its 95th percentile. |
| `backend`, `device` | What runs, and where. |
| `patches` | The [size](backends.md#patches) at which the colour network sees the image. |
| `frames_received`, `frames_published` | Counts since the node started. |
| `frames_dropped` | Frames that were skipped because a newer one had arrived. |
| `frames_lost` | Frames that the camera sent and the node never received. |
| `safety` | What the guard says: `go`, or `stop` and its [cause](nav2.md#go-or-stop). |
| `scale` | The factor by which depth from colour is corrected. |
| `scale_anchor` | Where that correction came from, and its age. |
| `floor` | The camera's height above the floor. |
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

`~` stands for the node's name, `/depth_perception` by default. Every output has its input's stamp, except
[the guard's own stop messages](nav2.md#the-guard). Images and clouds are in the camera's optical frame, and
`~/scan` and `~/nearest` are in its [level frame](architecture.md#coordinate-frames). An output with no
subscriber is not computed.

| topic | type | meaning |
|---|---|---|
{outputs}
{_QOS}
{_DIAGNOSTICS}
## Parameters

Give parameters as launch arguments (`cloud.max_range:=5`), or in a copy of `config/mono.yaml` that you pass
as `params_file:=`. A launch argument overrides the file. `ros2 launch --show-args` lists the other launch
arguments, such as the topics, `namespace` and `rviz`.

Every parameter can be changed while the node runs. If a value is refused, the old one stays in force. On the
command line, the same settings are spelt like `--cloud-max-range`.

{_table(common)}
### Backends

On the command line, give these as `--set complete.grid_width=160`. In Python they are keywords of
`load_backend`.

{_table(scoped)}
### realsense_node

{_table(spec for spec in describe(RealSenseConfig) if spec not in common)}
### fusion_node

{_FUSION}
{_table(spec for spec in describe(FusionNodeConfig) if spec not in common)}
## Metrics

These are the scores of [`eval`](recordings.md#eval). A fraction of 0.1 is 10%.
{UNKNOWN_PIXELS}

{_metrics(item for group in DEPTH_GROUPS.values() for item in group.items())}
### Object methods

{_metrics(SHAPE_METRICS.items())}"""


def _metrics(metrics: Iterable[tuple[str, Metric]]) -> str:
    return "| metric | unit | better | meaning |\n|---|---|---|---|\n" + "".join(
        f"| `{name}` | {metric.unit} | {metric.better.value} | {metric.meaning} |\n"
        for name, metric in metrics
    )


def _table(options: Iterable[Option]) -> str:
    rows = ["| name | default | values | meaning |\n|---|---|---|---|\n"]
    for spec in options:
        allowed = ", ".join(filter(None, spec.choices)) or (
            "{:g} to {:g}".format(*spec.bounds) if spec.bounds else ""
        )
        default = str(spec.default).lower() if isinstance(spec.default, bool) else spec.default
        rows.append(f"| `{spec.name}` | {default} | {allowed} | {spec.description} |\n")
    return "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
