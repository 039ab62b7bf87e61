"""A scene under construction: its instances and lights, and the rooms where cameras may stand."""

from collections.abc import Callable, Sequence
from math import cos, pi, sin
from typing import NamedTuple

import numpy as np

from depth_perception.rendering.assets.catalogue import Catalogue, Model
from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.procedural.materials import AS_MODELLED, Colour, Material, Palette
from depth_perception.rendering.procedural.randomness import SceneRandom
from depth_perception.rendering.tracer import records
from depth_perception.rendering.tracer.bvh import build_bvh
from depth_perception.rendering.tracer.renderer import SceneArrays
from depth_perception.utils.arrays import Floats

Size = Sequence[float]
"""Width, depth and height in metres."""
Fits = Callable[[float, float, float], bool]
"""Whether a model of this width, depth and height will do."""

_SOFT = {"sofa", "armchair", "bed", "office_chair", "clothes", "bag"}
_WOODEN = {"table", "low_table", "desk", "chair", "stool"}
_WOODEN |= {"wardrobe", "dresser", "night_stand", "tv_stand", "cabinet"}
_PAINTED = {"car", "bin", "toy", "thing"}
_UNIT_BOX = Model("box", Label.PROP, (1, 1, 1), (1, 1, 1), root=records.UNIT_BOX)
_PLACING_TRIES = 14
_OVERHANG_M, _OVERLAP_M = 0.01, 0.005


class Pose(NamedTuple):
    """A place and a heading. Things face along their pose's -y and have their backs at +y."""

    x: float
    y: float
    z: float = 0.0
    yaw: float = 0.0

    def at(self, x: float = 0.0, y: float = 0.0, z: float = 0.0, turn: float = 0.0) -> "Pose":
        """Moved along its own axes, and then turned."""
        c, s = cos(self.yaw), sin(self.yaw)
        return Pose(self.x + c * x - s * y, self.y + s * x + c * y, self.z + z, self.yaw + turn)


class Bounds(NamedTuple):
    """A box along the world's axes."""

    x0: float
    y0: float
    z0: float
    x1: float
    y1: float
    z1: float

    @classmethod
    def around(cls, pose: Pose, size: Size) -> "Bounds":
        c, s = abs(cos(pose.yaw)), abs(sin(pose.yaw))
        x, y = (c * size[0] + s * size[1]) / 2, (s * size[0] + c * size[1]) / 2
        return cls(pose.x - x, pose.y - y, pose.z, pose.x + x, pose.y + y, pose.z + size[2])


class Opening(NamedTuple):
    """A doorway or window, measured along its wall and up from the floor."""

    left: float
    right: float
    bottom: float
    top: float


class Lamp(NamedTuple):
    """A source of `share` parts of its room's light; the rest is as in the LIGHT record."""

    centre: Pose
    spread: Size
    normal: Sequence[float]
    colour: Colour
    share: float


class Scene:
    def __init__(self, catalogue: Catalogue, random: SceneRandom) -> None:
        self.random, self.palette = random, Palette(catalogue.surfaces, random)
        self.rooms: list[Room] = []
        self.lights: list[Sequence[float]] = []
        self.sights: list[tuple[Room, Pose]] = []
        """Places worth pointing a camera at."""
        self.close_ups: list[tuple[Room, Pose]] = []
        """Small objects that a camera can look down on."""
        self.mess = random.uniform(0.5, 2.2)
        bearing, elevation = random.uniform(0, 2 * pi), random.uniform(0.2, 1.2)
        self.sun = cos(bearing) * cos(elevation), sin(bearing) * cos(elevation), sin(elevation)
        self.sun_power: Colour = (0, 0, 0)
        self.sky: Colour = (0, 0, 0)
        self.ambient = self.palette.grey(0.25, 0.55)
        self.is_outdoors, self.cloud = False, 0.0
        self._groups = catalogue.groups
        self._placements: list[Sequence[float]] = []
        self._materials: list[Material] = []

    def pick(self, groups: str) -> Model:
        """A model from one of the space-separated groups."""
        return self.random.choice(self._groups[self.random.choice(groups.split())])

    def pick_fitting(self, groups: str, fits: Fits) -> Model | None:
        group = self._groups[self.random.choice(groups.split())]
        models = [model for model in group if fits(*model.size)]
        return self.random.choice(models) if models else None

    def finish(self, model: Model) -> Material:
        """The model's own materials, often with the main one replaced."""
        if self.random.chance(0.45) or model.group not in _SOFT | _WOODEN | _PAINTED:
            return AS_MODELLED
        if model.group in _SOFT:
            material = self.palette.fabric()
        else:
            material = self.palette.board() if model.group in _WOODEN else self.palette.plastic()
        return material._replace(mapping=records.Mapping.RECOLOUR)

    def put(
        self,
        model: Model,
        pose: Pose,
        material: Material | None = None,
        size: Size = (),
        label: Label | None = None,
        pitch: float = 0.0,
        roll: float = 0.0,
    ) -> None:
        """With the centre of its base at `pose`, pitched about x and rolled about y."""
        shape = *(size or model.size), *model.extent
        self._placements.append((*pose, pitch, roll, *shape, model.root, label or model.label))
        self._materials.append(material or self.finish(model))

    def shape(
        self,
        group: str,
        pose: Pose,
        size: Size,
        material: Material,
        label: Label = Label.PROP,
        pitch: float = 0.0,
        roll: float = 0.0,
    ) -> None:
        self.put(self.random.choice(self._groups[group]), pose, material, size, label, pitch, roll)

    def box(
        self,
        pose: Pose,
        size: Size,
        material: Material,
        label: Label = Label.PROP,
        pitch: float = 0.0,
        roll: float = 0.0,
    ) -> None:
        """A box with no thickness is left out."""
        if min(size) > 1e-4:
            self.put(_UNIT_BOX, pose, material, size, label, pitch, roll)

    def weather(self, seed: int) -> Sequence[float]:
        """The end of a VIEW record. `seed` draws the paths of the light."""
        lighting = *self.sun, *self.sun_power, *self.sky, *self.ambient
        return *lighting, self.is_outdoors, self.cloud, seed

    def to_arrays(self) -> SceneArrays:
        columns = np.split(np.array(self._placements, float), [3, 6, 9, 12], axis=1)
        position, (yaw, pitch, roll) = columns[0], columns[1].T
        size, extent, root_and_label = columns[2:]
        rotation = _rotations(yaw, 0, 1) @ _rotations(pitch, 1, 2) @ _rotations(roll, 2, 0)
        model_from_world = rotation.transpose(0, 2, 1) / (size / extent)[:, :, None]
        centre = position + rotation[:, :, 2] * size[:, 2:] / 2
        half = (abs(rotation) @ size[:, :, None])[..., 0] / 2
        nodes, order = build_bvh(np.c_[centre - half, centre + half], leaf_size=1)
        rows = np.c_[
            model_from_world.reshape(-1, 9),
            (-model_from_world @ position[:, :, None])[..., 0],
            root_and_label,
            size / extent,
            np.arange(len(size)) + int(self.random.random() * 1e6),
            np.array([(*material.colour, *material[1:]) for material in self._materials], float),
        ]
        lights = records.to_records(np.reshape(self.lights, (-1, 16)), records.LIGHT)
        return SceneArrays(nodes, records.to_records(rows[order], records.INSTANCE), lights)


def _rotations(angles: Floats, first: int, second: int) -> Floats:
    """Nx3x3, which take the first axis towards the second."""
    matrices = np.tile(np.eye(3), (len(angles), 1, 1))
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angles)
    matrices[:, second, first], matrices[:, first, second] = np.sin(angles), -np.sin(angles)
    return matrices


class Room:
    """A rectangle of floor, at height `z`, that remembers which space is taken."""

    def __init__(
        self,
        scene: Scene,
        kind: str,
        x0: float,
        y0: float,
        x1: float,
        y1: float,
        height: float,
        z: float = 0.0,
    ) -> None:
        self.scene, self.random, self.palette = scene, scene.random, scene.palette
        self.kind, self.height, self.z = kind, height, z
        self.x0, self.y0, self.x1, self.y1 = x0, y0, x1, y1
        self.width, self.depth, self.area = x1 - x0, y1 - y0, (x1 - x0) * (y1 - y0)
        self.centre = Pose((x0 + x1) / 2, (y0 + y1) / 2, z)
        corners = (x0, y1, 0), (x0, y0, pi / 2), (x1, y0, pi), (x1, y1, -pi / 2)
        self.walls = [Pose(x, y, z, yaw) for x, y, yaw in corners]
        """Each at its left end as seen from inside, with +y into the wall."""
        self.lengths = [self.width, self.depth] * 2
        self.sides = [0, 1, 2, 3]
        """The walls that things may stand against."""
        self.shared_sides: set[int] = set()
        self.openings: list[list[Opening]] = [[], [], [], []]
        self.lamps: list[Lamp] = []
        self.appeal: float = self.area**0.5
        """Its weight when a camera picks a room."""
        self._taken: list[Bounds] = []
        self._solid: list[Bounds] = []
        scene.rooms.append(self)

    def claim(self, pose: Pose, size: Size, solid: bool = True, force: bool = False) -> bool:
        """Take the space if it is inside the room and free. Cameras stay out of solid space."""
        box = Bounds.around(pose, size)
        if not (force or self._is_free(box)):
            return False
        self._taken.append(box)
        if solid:
            self._solid.append(box)
        return True

    def by_wall(
        self,
        size: Size,
        z: float = 0.0,
        solid: bool = True,
        gap: float = 0.0,
        tries: int = _PLACING_TRIES,
    ) -> Pose | None:
        """Claim a place with its back to a wall, often in a corner."""
        for _ in range(tries):
            side = self.random.choice(self.sides)
            spare = self.lengths[side] - size[0]
            along = size[0] / 2 + spare * min(max(self.random.uniform(-0.15, 1.15), 0), 1)
            pose = self.walls[side].at(along, -size[1] / 2 - gap, z)
            if spare > 0 and self.claim(pose, size, solid):
                return pose
        return None

    def anywhere(
        self, size: Size, solid: bool = True, square: float = 0.0, tries: int = _PLACING_TRIES
    ) -> Pose | None:
        """Claim a place on the floor; `square` is the chance that it is parallel to the walls."""
        random = self.random
        for _ in range(tries):
            yaw = (
                random.randrange(4) * pi / 2 if random.chance(square) else random.uniform(0, 2 * pi)
            )
            x, y = random.uniform(self.x0, self.x1), random.uniform(self.y0, self.y1)
            if self.claim(pose := Pose(x, y, self.z, yaw), size, solid):
                return pose
        return None

    def contains(self, pose: Pose, margin: float) -> bool:
        return (
            self.x0 + margin < pose.x < self.x1 - margin
            and self.y0 + margin < pose.y < self.y1 - margin
        )

    def is_clear(self, pose: Pose, margin: float) -> bool:
        """Whether a camera there is this far from the walls and from all that is solid."""
        x, y, z, _ = pose
        return self.contains(pose, margin) and not any(
            x0 - margin < x < x1 + margin
            and y0 - margin < y < y1 + margin
            and z0 - margin < z < z1 + margin
            for x0, y0, z0, x1, y1, z1 in self._solid
        )

    def _is_free(self, box: Bounds) -> bool:
        x0, y0, z0, x1, y1, z1 = box
        overhang = max(
            self.x0 - x0, self.y0 - y0, x1 - self.x1, y1 - self.y1, z1 - self.z - self.height
        )
        x0, y0, x1, y1 = x0 + _OVERLAP_M, y0 + _OVERLAP_M, x1 - _OVERLAP_M, y1 - _OVERLAP_M
        return overhang <= _OVERHANG_M and not any(
            x0 < b.x1 and b.x0 < x1 and y0 < b.y1 and b.y0 < y1 and z0 < b.z1 and b.z0 < z1
            for b in self._taken
        )
