"""Random materials, with tiles, planks and bricks at their real sizes."""

import colorsys
from collections.abc import Sequence
from typing import Any, NamedTuple

from depth_perception.rendering.procedural.randomness import SceneRandom
from depth_perception.rendering.tracer.records import NO_TEXTURE, Mapping, Pattern

Colour = Sequence[float]
"""Linear red, green and blue."""
Bounds = tuple[float, float]


class Material(NamedTuple):
    """The tracer's MATERIAL record. Lengths are metres."""

    colour: Colour = (1.0, 1.0, 1.0)
    texture: int = NO_TEXTURE
    texture_size: float = 1.0
    """For a picture, the share of the texture that shows."""
    roughness: float = 0.7
    specular: float = 0.04
    emission: float = 0.0
    mapping: Mapping = Mapping.TILED
    pattern: Pattern = Pattern.PLAIN
    cell_u: float = 1.0
    cell_v: float = 1.0
    gap: float = 0.003
    gap_shade: float = 0.4
    """The brightness of the pattern's joints, ink or darker squares, against the rest."""


AS_MODELLED = Material(mapping=Mapping.OWN)
GLASS = Material((0.7, 0.8, 0.8), roughness=0.01, specular=0.08, mapping=Mapping.CLEAR)
MIRROR = Material((0.02, 0.02, 0.02), roughness=0.0, specular=0.85)
DARK = Material((0.02, 0.02, 0.022), roughness=0.4)

_GAMMA = 2.2
_WARM_HUES = (0.03, 0.15)
_CARDBOARD = (0.45, 0.28, 0.14)


class Palette:
    """Each call draws a new colour or material."""

    def __init__(self, surfaces: dict[str, list[int]], random: SceneRandom) -> None:
        self._surfaces, self._random = surfaces, random

    def colour(
        self, saturation: Bounds = (0.0, 0.8), value: Bounds = (0.15, 0.95), warm: float = 0.4
    ) -> Colour:
        """`warm` is the chance of a hue from red to yellow."""
        random = self._random
        hue = random.uniform(*_WARM_HUES) if random.chance(warm) else random.random()
        encoded = colorsys.hsv_to_rgb(hue, random.uniform(*saturation), random.uniform(*value))
        return [channel**_GAMMA for channel in encoded]

    def grey(self, low: float, high: float) -> Colour:
        return [self._random.uniform(low, high)] * 3

    def pale(self) -> Colour:
        return self.colour((0, 0.15), (0.8, 0.95), 0.75)

    def muted(self) -> Colour:
        return self.colour((0, 0.45), (0.2, 0.85), 0.55)

    def white(self) -> Material:
        colour = self.colour((0, 0.07), (0.86, 0.96), 0.8)
        return Material(colour, roughness=self._random.uniform(0.25, 0.7))

    def plastic(self) -> Material:
        vivid = self.colour((0.4, 0.95), (0.4, 0.95), 0.1)
        colours = [vivid, self.pale(), self.muted(), self.colour(value=(0.1, 0.25))]
        return Material(self._random.choice(colours), roughness=self._random.uniform(0.15, 0.6))

    def metal(self) -> Material:
        uniform = self._random.uniform
        bare = Material(
            self.grey(0.2, 0.5), roughness=uniform(0.15, 0.4), specular=uniform(0.2, 0.6)
        )
        return self._random.choice([bare, DARK, self.white()])

    def textured(self, kind: str, size: float, tint: Colour = (), **fields: Any) -> Material:
        """A texture of this kind that repeats about every `size` metres."""
        tint, texture = tint or self.grey(0.7, 1.15), self._random.choice(self._surfaces[kind])
        return Material(tint, texture, size * self._random.uniform(0.75, 1.3), **fields)

    def picture(self, **fields: Any) -> Material:
        random = self._random
        photo, crop = random.choice(self._surfaces["photo"]), random.uniform(0.6, 0.99)
        printed = Material((0.9, 0.9, 0.9), photo, crop, random.uniform(0.15, 0.8))
        return printed._replace(mapping=Mapping.PICTURE)._replace(**fields)

    def wood(self) -> Material:
        tint = self.grey(0.45, 1.1)
        return self.textured("wood", 0.9, tint, roughness=self._random.uniform(0.2, 0.65))

    def board(self) -> Material:
        """What furniture is made of."""
        usual = [self.wood(), self.wood(), self.wood(), self.white(), self.white()]
        painted = Material(self.muted(), roughness=self._random.uniform(0.2, 0.7))
        return self._random.choice([*usual, painted])

    def fabric(self) -> Material:
        random = self._random
        draw, cell = random.random(), random.uniform(0.01, 0.09)
        if draw < 0.25:
            return self.textured("fabric", 0.4, roughness=0.9)
        if draw < 0.38:
            return self.textured("photo", random.uniform(0.15, 0.8), roughness=0.8)
        return Material(
            random.choice([self.colour(), self.muted(), self.pale()]),
            roughness=0.9,
            pattern=random.choice([Pattern.PLAIN] * 5 + [Pattern.STRIPES, Pattern.CHECKS]),
            cell_u=cell,
            cell_v=cell,
            gap_shade=random.uniform(0.2, 0.8),
        )

    def cardboard(self) -> Material:
        textured = self.textured("cardboard", 0.6)
        plain = Material([channel * self._random.uniform(0.9, 1.1) for channel in _CARDBOARD])
        return self._random.choice([textured, plain])

    def package(self) -> Material:
        return self._random.choice(
            [self.picture(), self.picture(), self.cardboard(), self.plastic()]
        )

    def paper(self) -> Material:
        random = self._random
        colour = random.choice([self.pale(), self.pale(), self.colour((0.2, 0.6), (0.85, 0.95))])
        line = random.uniform(0.006, 0.02)
        return Material(colour, pattern=Pattern.PRINT, cell_u=0.004, cell_v=line, gap_shade=0.25)

    def tiles(self, sides: Sequence[float]) -> Material:
        random = self._random
        side = random.choice(sides)
        if random.chance(0.5):
            base = self.textured(random.choice(["stone", "concrete", "plaster"]), 1.0)
        else:
            base = Material(random.choice([self.pale(), self.pale(), self.muted()]))
        unusual = [(Pattern.BRICKS, 2), (Pattern.TILES, 2), (Pattern.CHECKS, 1)]
        pattern, aspect = random.choice([(Pattern.TILES, 1)] * 7 + unusual)
        return base._replace(
            pattern=pattern,
            cell_u=side * aspect,
            cell_v=side,
            gap=random.uniform(0.003, 0.008),
            gap_shade=random.choice([0.25, 0.4, 0.6, 1.4]),
            roughness=random.uniform(0.06, 0.45),
        )

    def bricks(self) -> Material:
        random, laid = self._random, Material(roughness=0.9, pattern=Pattern.BRICKS, gap=0.012)
        if random.chance(0.35):
            return laid._replace(colour=self.pale(), cell_u=0.4, cell_v=0.2, gap_shade=0.6)
        clay = random.uniform(0.2, 0.45), random.uniform(0.09, 0.17), random.uniform(0.05, 0.09)
        mortar = random.choice([0.4, 2.2])
        return laid._replace(colour=clay, cell_u=0.225, cell_v=0.075, gap_shade=mortar)

    def floor(self, kinds: str) -> Material:
        """One of the space-separated kinds."""
        random = self._random
        kind = "photo" if random.chance(0.02) else random.choice(kinds.split())
        if kind == "planks":
            planks = self.wood()._replace(
                pattern=Pattern.PLANKS,
                cell_u=random.uniform(0.6, 1.8),
                cell_v=random.uniform(0.06, 0.2),
                gap=0.002,
                roughness=random.uniform(0.12, 0.55),
            )
            if random.chance(0.85):
                return planks
            return self.textured("boards", 1.3, roughness=random.uniform(0.15, 0.5))
        if kind == "tiles":
            return self.tiles([0.2, 0.3, 0.3, 0.33, 0.45, 0.6])
        if kind == "carpet":
            pile = random.choice(["plaster", "concrete", "fabric"])
            tint = [1.3 * channel + 0.05 for channel in self.muted()]
            pattern = random.choice([Pattern.PLAIN, Pattern.PLAIN, Pattern.TILES])
            carpet = self.textured(pile, 0.4, tint, roughness=0.95, pattern=pattern)
            return carpet._replace(cell_u=0.5, cell_v=0.5, gap_shade=0.7)
        if kind == "vinyl":
            tint = list(random.choice([self.pale(), self.muted()]))
            return self.textured("plaster", 1.0, tint, roughness=random.uniform(0.08, 0.35))
        return self.textured(kind, 2.0, roughness=random.uniform(0.15, 0.9))

    def wall(self) -> Material:
        random = self._random
        if (draw := random.random()) < 0.72:
            paint = self.pale() if draw < 0.57 else self.colour((0.08, 0.45), (0.5, 0.9), 0.55)
            return Material(paint, roughness=random.uniform(0.45, 0.84))
        coverings = [
            self.textured("plaster", 1.5),
            self.textured("plaster", 1.5),
            self.textured("concrete", 2.0),
            self.bricks(),
            self.wood()._replace(pattern=Pattern.TILES, cell_u=random.uniform(0.1, 0.6), cell_v=5),
            self.textured("photo", random.uniform(0.3, 2.5)),
            Material(
                self.pale(),
                pattern=Pattern.STRIPES,
                cell_u=random.uniform(0.03, 0.15),
                gap_shade=0.75,
            ),
            self.textured("fabric", 0.6),
        ]
        return random.choice(coverings)
