"""Play a recording through the node, and print the live scores at the end."""

from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)

from depth_perception.errors import InputError
from depth_perception.io.topic_names import NODE_NAME
from depth_perception.ros.launching import (
    executable,
    full_namespace,
    is_true,
    node_actions,
    node_arguments,
    scoped,
)
from launch import LaunchContext, LaunchDescription

# These describe the recording, so the player takes them; the node gets what the player publishes.
_FOR_THE_PLAYER = (
    "image_topic",
    "camera_info_topic",
    "depth_topic",
    "calibration",
    "right_calibration",
    "baseline_m",
    "max_pair_gap",
    "hfov_deg",
    "rectified",
    "depth_scale",
    "depth_to_color",
    "rate",
)
_LAST_FRAME_S, _SCORING_S = 1.0, "60"


def generate_launch_description() -> LaunchDescription:
    own = {
        "rate": "Frames a second. Empty keeps the recording's own timing.",
        "loop": "true starts again at the end; Ctrl-C then prints the scores.",
        "image_topic": "A bag's colour topic. Empty finds it.",
        "camera_info_topic": "A bag's CameraInfo topic. Empty finds it.",
        "depth_topic": "A bag's depth topic. Empty finds it; none plays colour alone.",
    }
    return scoped(
        [
            DeclareLaunchArgument("input", description="A bag, video, folder or photograph."),
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, text in own.items()
            ),
            *node_arguments("mono", topics={}),
            OpaqueFunction(function=_actions),
        ]
    )


def _actions(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    flags = ["--namespace", full_namespace(given)]
    if given["depth_topic"] == "none":
        flags.append("--no-depth")
        given["depth_topic"] = ""
    for name in _FOR_THE_PLAYER:
        flags += [f"--{name.replace('_', '-')}", given[name]] if given[name] else []
        given[name] = ""
    flags += ["--loop"] * is_true(given["loop"]) + ["--clock"] * is_true(given["use_sim_time"])
    estimate = f"{NODE_NAME}/depth/image"
    command = executable("depth-perception")
    player = [
        command,
        "play",
        given["input"],
        *flags,
        "--wait-for",
        f"image,{estimate}",
        "--warm-up",
        estimate,
    ]
    scorer = [
        command,
        "eval",
        "--live",
        "--estimate-topic",
        estimate,
        "--namespace",
        full_namespace(given),
    ]
    # The player waits for the node, so silence before and after the recording is no fault.
    given["input_timeout"] = given["input_timeout"] or "60"
    # It also repeats the first frame until the node answers, which is no frozen camera.
    given["frozen_after"] = given["frozen_after"] or "0"
    return [
        *node_actions(context, "mono"),
        ExecuteProcess(cmd=scorer, name="scores", output="screen", sigterm_timeout=_SCORING_S),
        ExecuteProcess(cmd=player, name="play", output="screen", on_exit=_end),
    ]


def _end(player: Any, context: LaunchContext) -> list[Any]:
    if player.returncode and not context.is_shutdown:
        raise InputError("the recording cannot be played: see the error of play above")
    return [TimerAction(period=_LAST_FRAME_S, actions=[Shutdown(reason="the recording is over")])]
