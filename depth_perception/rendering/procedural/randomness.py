"""One scene's random numbers."""

from random import Random


class SceneRandom(Random):
    """Python's generator, which draws single numbers several times as fast as NumPy's."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def times(self, mean: float) -> range:
        """For a loop that runs about `mean` times."""
        return range(int(mean * self.uniform(0.5, 1.5) + self.random()))
