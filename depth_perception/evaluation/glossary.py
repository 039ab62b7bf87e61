"""What each metric means. The gate, the report and the manual all read it here."""

from dataclasses import dataclass
from enum import Enum


class Better(Enum):
    HIGHER = "higher"
    LOWER = "lower"
    NEARER_ZERO = "nearer 0"

    def badness(self, value: float) -> float:
        """Of two values, the better one has the smaller badness."""
        return {Better.HIGHER: -value, Better.LOWER: value, Better.NEARER_ZERO: abs(value)}[self]


FRACTION = "fraction"


@dataclass(frozen=True)
class Metric:
    title: str
    unit: str
    better: Better
    meaning: str

    def spoken(self, value: float) -> str:
        """Rounded, with its unit; a fraction as a percentage."""
        if self.unit == FRACTION:
            return format(value, "+.1%" if self.better is Better.NEARER_ZERO else ".1%")
        if self.unit == "m" and value < 0.1:
            return f"{1000 * value:.1f} mm"
        return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {self.unit}".strip()


def _higher(title: str, unit: str, meaning: str) -> Metric:
    return Metric(title, unit, Better.HIGHER, meaning)


def _lower(title: str, unit: str, meaning: str) -> Metric:
    return Metric(title, unit, Better.LOWER, meaning)


def _within(title: str, bound: str) -> Metric:
    return _higher(title, FRACTION, f"The share of pixels within {bound} of the true depth.")


DEPTH_GROUPS: dict[str, dict[str, Metric]] = {
    "Depth": {
        "frames": _higher("Frames", "", "How many frames were scored."),
        "delta1": _within("Pixels within 25%", "a factor of 1.25"),
        "delta2": _within("Pixels within 56%", "a factor of 1.25²"),
        "delta3": _within("Pixels within 95%", "a factor of 1.25³"),
        "within_5_percent": _within("Pixels within 5%", "5%"),
        "abs_rel": _lower(
            "Relative error", FRACTION, "The mean of each pixel's error over its true depth."
        ),
        "scale_bias": Metric(
            "Scale bias",
            FRACTION,
            Better.NEARER_ZERO,
            "How much too far (+) or too near (-) a frame's median known pixel is.",
        ),
        "mae": _lower("Mean error", "m", "The mean distance from the true depth."),
        "rmse": _lower(
            "RMS error", "m", "The root mean square error, in which large errors count most."
        ),
        "sq_rel": _lower(
            "Squared relative error", "m", "The mean of the squared error over the true depth."
        ),
        "rmse_log": _lower(
            "RMS log error", "", "The root mean square error of log depth, over the known pixels."
        ),
        "silog": _lower(
            "Scale-invariant error",
            "%",
            "The error of log depth that is left once each frame's overall scale is put right.",
        ),
        "coverage": _higher(
            "Coverage", FRACTION, "The share of the scored pixels that were given a depth."
        ),
        "flicker": _lower(
            "Flicker",
            FRACTION,
            "How much a pixel's log error changes between frames less than 0.5 s apart.",
        ),
    },
    "Obstacles": {
        "obstacles_missed": _lower(
            "Obstacles missed",
            FRACTION,
            "Of the scan's beams with a true obstacle within 2 m, the share that report none, "
            "or one over 20% too far.",
        ),
        "obstacles_invented": _lower(
            "Obstacles invented",
            FRACTION,
            "Of the beams that report an obstacle within 2 m and have a known true range, "
            "the share that report it over 20% too near.",
        ),
    },
    "Speed": {
        "latency_ms": _lower("Latency", "ms", "The median time that a frame takes."),
        "latency_p95_ms": _lower("Slow latency", "ms", "The time that 95% of frames stay under."),
        "rate_hz": _higher("Rate", "Hz", "How many depth images a live node sent each second."),
    },
    "Edges and surfaces": {
        "edge_f1": _higher(
            "Edge score",
            "",
            "How well the jumps in depth match the true ones within 2 pixels, from 0 to 1.",
        ),
        "normal_deg": _lower(
            "Surface angle",
            "degrees",
            "The mean angle between the estimated and the true surface, away from edges.",
        ),
        **{
            f"normal_within_{limit}": _higher(
                f"Surface within {limit} degrees",
                FRACTION,
                f"The share of pixels where the surface's angle is off by under {limit} degrees.",
            )
            for limit in (3, 5, 10)
        },
    },
    "Depth as a picture": {
        "nrmse": _lower(
            "Normalised RMS error", FRACTION, "The RMS error over the RMS of the true depth."
        ),
        "nmi": _higher(
            "Mutual information",
            "",
            "How well the estimate predicts the truth, from 1 (not at all) to 2 (exactly).",
        ),
        "psnr": _higher(
            "Peak signal to noise", "dB", "The furthest true depth over the RMS error."
        ),
        "ssim": _higher(
            "Structural similarity", "", "How alike small patches of depth are; 1 is identical."
        ),
        "lpips": _lower(
            "Perceptual distance", "", "How different AlexNet finds the two; 0 is identical."
        ),
    },
}

_SIDES = "cube sides"
SHAPE_METRICS: dict[str, Metric] = {
    "objects": _higher("Objects", "", "How many triplets were scored."),
    "iou": _higher(
        "Intersection over union",
        FRACTION,
        "The voxels that both shapes fill, over those that either fills, on a 32³ grid.",
    ),
    "surface_iou": _higher(
        "Surface IoU", FRACTION, "The IoU of only those voxels that have an exposed face."
    ),
    "chamfer": _lower(
        "Chamfer distance",
        _SIDES,
        "The mean distance to the nearest point of the other mesh, with 8,192 points on each.",
    ),
    "f_score": _higher(
        "F-score", "", "The harmonic mean of precision and recall, where points match within 0.02."
    ),
    "emd": _lower(
        "Earth mover's distance",
        _SIDES,
        "The mean distance in the best pairing of 1,024 points on each mesh. "
        "Even a perfect shape scores about 0.03.",
    ),
    "depth_l1": _lower(
        "Depth error", _SIDES, "The mean error of `d3net`'s depth over the object's pixels."
    ),
    "depth_psnr": _higher("Depth PSNR", "dB", "The `psnr` of that depth."),
    "depth_ssim": _higher("Depth SSIM", "", "The `ssim` of that depth."),
}

METRICS = {
    name: metric
    for group in (*DEPTH_GROUPS.values(), SHAPE_METRICS)
    for name, metric in group.items()
}

UNKNOWN_PIXELS = (
    "A pixel left unknown counts as wrong in the shares, and as 0 m in the linear errors."
)

PROTOCOLS = {
    "reference": "The estimate is compared with the recording's depth wherever that is known.",
    "completion": "Holes are cut into the depth, and only the pixels that were cut are scored.",
    "sparse": "The depth of 500 random pixels is given, and all the others are scored.",
    "denoising": "Noisy depth is given, and the result is compared with the clean depth.",
}
