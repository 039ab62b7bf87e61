"""Simple models and textures for whatever the assets lack, so that scenes need no download."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from depth_perception.geometry.mesh import Mesh
from depth_perception.rendering.assets import shapes
from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.assets.storage import Spot
from depth_perception.utils.arrays import Bytes

_TEXTURE_SIDE = 128
_CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))
_CUBE = shapes.lathe([(0, 0), (1, 0), (1, 1), (0, 1)], sides=4, phase=np.pi / 4)


class Piece(NamedTuple):
    """A shape stretched to a size, with the centre of its base at `place`, in a unit cube."""

    place: tuple[float, float, float]
    size: tuple[float, float, float]
    shape: Mesh = _CUBE

    def mesh(self) -> Mesh:
        vertices = shapes.standing(self.shape).vertices
        stretched = vertices / np.ptp(vertices, axis=0) * self.size
        return Mesh(stretched + self.place, self.shape.triangles)


Form = Callable[[np.random.Generator], list[Piece]]


def _block(random: np.random.Generator) -> list[Piece]:
    plinth = random.uniform(0.02, 0.1)
    return [Piece((0, 0, plinth), (1, 1, 1 - plinth)), Piece((0, 0, 0), (0.9, 0.9, plinth))]


def _table(random: np.random.Generator, height: float = 1.0) -> list[Piece]:
    leg, top = random.uniform(0.03, 0.1), random.uniform(0.03, 0.08)
    legs = [Piece((0.44 * x, 0.44 * y, 0), (leg, leg, height - top)) for x, y in _CORNERS]
    return [Piece((0, 0, height - top), (1, 1, top)), *legs]


def _chair(random: np.random.Generator) -> list[Piece]:
    back = random.uniform(0.15, 0.48)
    posts = [Piece((x, 0.44, 0.5), (0.07, 0.07, 0.49)) for x in (-0.44, 0.44)]
    return [*_table(random, 0.5), *posts, Piece((0, 0.44, 1 - back), (1, 0.1, back))]


def _sofa(random: np.random.Generator) -> list[Piece]:
    arm, height = random.uniform(0.08, 0.18), random.uniform(0.55, 0.8)
    return [
        Piece((0, 0, 0), (0.98, 0.96, 0.35)),
        Piece((0, -0.1, 0.25), (1 - arm, 0.8, 0.3), shapes.cushion(random)),
        Piece((0, 0.38, 0.05), (0.99, 0.24, 0.95)),
        *(Piece((x * (1 - arm), -0.01, 0), (arm, 0.98, height)) for x in (-0.5, 0.5)),
    ]


def _bed(random: np.random.Generator) -> list[Piece]:
    return [
        Piece((0, -0.02, 0.25), (1, 0.96, 0.35), shapes.duvet(random)),
        Piece((0, 0, 0), (0.9, 0.92, 0.45)),
        Piece((0, 0.48, 0), (1, 0.04, 1)),
    ]


def _shelves(random: np.random.Generator) -> list[Piece]:
    levels = np.linspace(0, 0.985, random.integers(4, 7)).tolist()
    sides = [Piece((x, 0, 0), (0.02, 1, 1)) for x in (-0.49, 0.49)]
    boards = [Piece((0, 0, z), (0.96, 0.96, 0.015)) for z in levels]
    return [Piece((0, 0.49, 0), (0.96, 0.02, 1)), *sides, *boards]


def _figure(random: np.random.Generator) -> list[Piece]:
    limbs = [((x, 0, 0.0), (0.32, 0.6, 0.52)) for x in (-0.17, 0.17)]
    limbs += [((x, 0, 0.42), (0.18, 0.4, 0.42)) for x in (-0.41, 0.41)]
    body = [((0, 0, 0.44), (0.7, 1, 0.44)), ((0, 0, 0.86), (0.34, 0.7, 0.14))]
    return [Piece(place, size, shapes.cushion(random)) for place, size in (*body, *limbs)]


def _plant(random: np.random.Generator) -> list[Piece]:
    clumps = random.uniform([-0.3, -0.3, 0.3], [0.3, 0.3, 0.75], (12, 3)).tolist()
    leaves = [Piece((x, y, z), (0.4, 0.4, 0.25), shapes.cloth(random)) for x, y, z in clumps]
    return [*leaves, Piece((0, 0, 0), (0.07, 0.07, 0.8), shapes.vessel(random))]


def _lamp(random: np.random.Generator) -> list[Piece]:
    shade = random.uniform(0.2, 0.4)
    return [
        Piece((0, 0, 1 - shade), (1, 1, shade), shapes.lathe([(1, 0), (0.6, 1)])),
        Piece((0, 0, 0), (0.08, 0.08, 0.9)),
        Piece((0, 0, 0), (0.6, 0.6, 0.03)),
    ]


def _vehicle(random: np.random.Generator) -> list[Piece]:
    wheels = [Piece((0.43 * x, 0.3 * y, 0), (0.14, 0.15, 0.4)) for x, y in _CORNERS]
    cabin = Piece((0, 0.05, 0.6), (0.88, random.uniform(0.4, 0.8), 0.4))
    return [Piece((0, 0, 0.15), (0.98, 1, 0.45)), cabin, *wheels]


def _vessel(random: np.random.Generator) -> list[Piece]:
    return [Piece((0, 0, 0), (1, 1, 1), shapes.vessel(random))]


def _lump(random: np.random.Generator) -> list[Piece]:
    return [Piece((0, 0, 0), (1, 1, 1), shapes.cushion(random))]


class StandIn(NamedTuple):
    form: Form
    size: tuple[float, float, float]
    label: Label = Label.PROP
    elevation: float = 0.0

    def spots(self, size: tuple[float, ...]) -> list[Spot]:
        """Places on its top, if that is flat."""
        steps = (-0.3, -0.1, 0.1, 0.3) if self.form in (_block, _table) else ()
        radius = 0.2 * min(size[:2])
        return [Spot(x * size[0], y * size[1], size[2], radius, 1) for x in steps for y in steps]


STAND_INS = {
    "appliance": StandIn(_block, (0.6, 0.62, 0.85), Label.FURNITURE),
    "armchair": StandIn(_sofa, (0.8, 0.85, 0.8), Label.CHAIR),
    "bag": StandIn(_lump, (0.35, 0.22, 0.37), Label.BAG),
    "basin": StandIn(_block, (0.7, 0.46, 0.88), Label.SINK),
    "bath": StandIn(_block, (1.65, 0.75, 0.58), Label.BATHTUB),
    "bathroom": StandIn(_vessel, (0.06, 0.06, 0.14)),
    "bed": StandIn(_bed, (1.4, 2.1, 0.95), Label.BED),
    "bin": StandIn(_vessel, (0.32, 0.32, 0.55)),
    "bookcase": StandIn(_shelves, (1.0, 0.38, 1.75), Label.BOOKSHELF),
    "bulky": StandIn(_block, (1.2, 0.7, 1.15), Label.FURNITURE),
    "bush": StandIn(_lump, (1.5, 0.7, 1.0)),
    "cabinet": StandIn(_block, (0.6, 0.6, 0.88), Label.CABINET),
    "car": StandIn(_vehicle, (1.85, 4.4, 1.5)),
    "carton": StandIn(_block, (0.6, 0.45, 0.32), Label.BOX),
    "chair": StandIn(_chair, (0.46, 0.5, 0.88), Label.CHAIR),
    "clothes": StandIn(_lump, (0.27, 0.34, 0.07), Label.CLOTHES),
    "computer": StandIn(_block, (0.38, 0.33, 0.2)),
    "cycle": StandIn(_vehicle, (0.5, 1.2, 0.9)),
    "desk": StandIn(_table, (1.5, 0.75, 0.75), Label.DESK),
    "door": StandIn(_block, (1.0, 0.16, 2.1), Label.DOOR),
    "dresser": StandIn(_block, (1.2, 0.5, 0.82), Label.DRESSER),
    "floor_lamp": StandIn(_lamp, (0.38, 0.38, 1.5), Label.LAMP),
    "fridge": StandIn(_block, (0.7, 0.7, 1.75), Label.FRIDGE),
    "garden": StandIn(_chair, (1.4, 0.6, 0.85), Label.FURNITURE),
    "household": StandIn(_block, (0.1, 0.07, 0.12)),
    "industrial": StandIn(_block, (0.9, 0.8, 1.25), Label.FURNITURE),
    "kitchen": StandIn(_vessel, (0.14, 0.14, 0.15)),
    "lamp": StandIn(_lamp, (0.22, 0.22, 0.42), Label.LAMP),
    "lamppost": StandIn(_lamp, (0.5, 0.5, 3.0), Label.LAMP),
    "lorry": StandIn(_vehicle, (2.5, 10.0, 3.4)),
    "low_table": StandIn(_table, (1.1, 0.62, 0.46), Label.TABLE),
    "mounted": StandIn(_block, (0.3, 0.15, 0.4), elevation=1.5),
    "mounted_bathroom": StandIn(_block, (0.3, 0.12, 0.5), elevation=0.7),
    "night_stand": StandIn(_block, (0.48, 0.45, 0.5), Label.NIGHT_STAND),
    "odd": StandIn(_lump, (0.7, 0.9, 0.25)),
    "office": StandIn(_block, (0.1, 0.12, 0.04)),
    "office_chair": StandIn(_chair, (0.6, 0.6, 0.95), Label.CHAIR),
    "office_floor": StandIn(_block, (0.6, 0.43, 1.3), Label.FURNITURE),
    "pendant": StandIn(_vessel, (0.35, 0.35, 0.45), Label.LAMP),
    "person": StandIn(_figure, (0.55, 0.3, 1.7), Label.PERSON),
    "pet": StandIn(_lump, (0.23, 0.6, 0.35)),
    "plant": StandIn(_plant, (0.4, 0.4, 0.6)),
    "radiator": StandIn(_block, (1.1, 0.12, 0.62), Label.STRUCTURE),
    "rug": StandIn(_block, (0.8, 0.6, 0.01), Label.MAT),
    "shower_curtain": StandIn(_block, (0.9, 0.05, 1.9), Label.SHOWER_CURTAIN),
    "sink_unit": StandIn(_block, (0.6, 0.6, 0.9), Label.CABINET),
    "sitter": StandIn(_figure, (0.5, 0.4, 1.3), Label.PERSON),
    "sofa": StandIn(_sofa, (2.0, 0.9, 0.85), Label.SOFA),
    "stool": StandIn(_table, (0.38, 0.38, 0.6), Label.CHAIR),
    "switch": StandIn(_block, (0.08, 0.01, 0.08), elevation=1.15),
    "table": StandIn(_table, (1.5, 0.88, 0.75), Label.TABLE),
    "thing": StandIn(_lump, (0.2, 0.16, 0.12)),
    "toilet": StandIn(_chair, (0.4, 0.62, 0.8), Label.TOILET),
    "toy": StandIn(_vehicle, (0.1, 0.2, 0.09)),
    "tree": StandIn(_plant, (5.0, 5.0, 7.0)),
    "tv_stand": StandIn(_block, (1.35, 0.45, 0.52), Label.CABINET),
    "wardrobe": StandIn(_block, (1.6, 0.6, 2.0), Label.CABINET),
}
"""By group. Sizes are the usual ones, in metres."""


class Grain(NamedTuple):
    """Coloured noise, whose features are `stretch` times as long as they are wide."""

    rgb: tuple[int, int, int]
    contrast: float
    stretch: float = 1.0

    def texture(self, random: np.random.Generator) -> Bytes:
        """Made of whole waves, so it repeats without a seam."""
        frequencies = np.fft.fftfreq(_TEXTURE_SIDE)
        falloff = np.hypot(frequencies[:, None] * self.stretch, frequencies) + 0.02
        noise = np.fft.ifft2(np.fft.fft2(random.normal(size=falloff.shape)) / falloff).real
        noise = (noise - noise.mean()) / noise.std()
        colour = self.rgb * random.uniform(0.9, 1.1, 3) * random.uniform(0.75, 1.15)
        return (colour * (1 + self.contrast * noise[..., None])).clip(0, 255).astype(np.uint8)


GRAINS = {
    "boards": Grain((160, 120, 80), 0.14, 20),
    "cardboard": Grain((180, 145, 105), 0.03),
    "carpet": Grain((130, 90, 85), 0.15),
    "concrete": Grain((160, 160, 155), 0.07),
    "fabric": Grain((140, 135, 140), 0.1),
    "grass": Grain((90, 125, 55), 0.2),
    "ground": Grain((115, 110, 105), 0.12),
    "photo": Grain((140, 130, 120), 0.35),
    "plaster": Grain((210, 205, 195), 0.03),
    "stone": Grain((185, 180, 175), 0.12),
    "wood": Grain((175, 130, 85), 0.09, 12),
}
"""By kind of surface."""
