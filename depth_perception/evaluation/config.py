"""Options of `depth-perception eval`."""

from dataclasses import dataclass

from depth_perception.utils.options import option


@dataclass(frozen=True)
class ScoringConfig:
    protocol: str = option(
        "reference",
        "reference: against the recording's depth, or its reference depth where it has both. "
        "completion: on pixels removed by masks. sparse: from 500 pixels. denoising: against a "
        "reference where the raw depth is within 30 mm of it, or with noise added.",
        choices=("reference", "completion", "sparse", "denoising"),
    )
    holes: str = option(
        "", "For completion: a folder of masks, white for a hole. Empty draws them."
    )
    noise: str = option(
        "none", "For denoising: the sensor noise to add.", choices=("none", "stereo", "tof")
    )
    mask: str = option(
        "ignore",
        "What a folder's mask/ does: limit the scoring to it or to its outside, or mark depth to "
        "distrust and score there.",
        choices=("ignore", "inside", "outside", "distrust"),
    )
    detail_frames: int = option(
        24,
        "How many evenly spaced frames get the edge, normal and picture metrics; 0 is all.",
        (0, 10**9),
    )
    lpips: bool = option(False, "Add LPIPS, which needs the lpips extra and downloads AlexNet.")
