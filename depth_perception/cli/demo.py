"""Stream a photograph through the real node, on loopback only, and report what arrives."""

import argparse
from pathlib import Path

from depth_perception.errors import needs_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=float, default=5.0, help="How long to measure. Default: 5."
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out"),
        metavar="DIR",
        help="Where demo.png goes. Default: out.",
    )


def run(arguments: argparse.Namespace) -> None:
    with needs_extra("ros,recordings"):
        from depth_perception.ros.tools.demo import run_demo

        print(
            "starting a camera and mono_node; the first start also compiles, which takes a while",
            flush=True,
        )
        figures = run_demo(arguments.seconds, arguments.out / "demo.png")
    print(
        f"rate     {figures['rate_hz']:.1f} Hz from a 30 Hz camera, at {figures['patches']} patches"
    )
    print(
        f"latency  {figures['latency_ms']:.0f} ms median, "
        f"{figures['latency_p95_ms']:.0f} ms p95, stamp to subscriber"
    )
    print(
        f"error    {figures['abs_rel']:.1%} mean; {figures['delta1']:.0%} of pixels within 25% of true depth"
    )
    print(
        f"scale    {figures['scale']:.2f} times the truth; corrected, as an anchor does on a robot, "
        f"the error is {figures['scaled_abs_rel']:.1%}"
    )
    print(f"picture  {arguments.out / 'demo.png'}")
