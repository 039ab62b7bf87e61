"""Options of `render scenes`. Free of NumPy, so that `--help` is quick."""

from dataclasses import dataclass

from depth_perception.utils.options import option


@dataclass(frozen=True)
class RenderConfig:
    count: int = option(1000, "Pictures in the folder when the run ends.", (1, 10**8))
    seed: int = option(0, "Another seed gives other scenes.", (0, 2**31))
    width: int = option(384, "In pixels.", (16, 4096))
    height: int = option(288, "In pixels.", (16, 4096))
    views: int = option(4, "Pictures of each scene, at most.", (1, 16))
    paths: int = option(1, "Light paths for each 2x2 pixels; more give less noise.", (1, 256))
    device: str = option("cpu", "Where rays are traced.", choices=("cpu", "cuda"))
