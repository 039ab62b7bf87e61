"""A road with kerbs, pavements, gardens and buildings, or a path through a park."""

from math import pi
from typing import NamedTuple

from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.procedural.architecture import railing, surround
from depth_perception.rendering.procedural.clutter import level_spots, scatter
from depth_perception.rendering.procedural.furniture import place, pole
from depth_perception.rendering.procedural.materials import DARK, Material
from depth_perception.rendering.procedural.scene import Pose, Room, Scene
from depth_perception.rendering.tracer.records import Pattern

_GROUND_M, _KERB_WIDTH_M, _HEADROOM_M = 300, 0.14, 30
_BLUE_SKY, _GREY_SKY, _SKYLIGHT = (0.22, 0.42, 0.85), (0.6, 0.64, 0.72), (0.4, 0.43, 0.48)
_ROAD_PAINT = Material((0.75, 0.75, 0.7))


class _Profile(NamedTuple):
    """Metres outwards from the road's centre line, which runs along x; `kerb` is a height."""

    road: float
    pavement: float
    garden: float
    kerb: float
    is_park: bool

    @property
    def frontage(self) -> float:
        return self.road + self.pavement + self.garden


def street(scene: Scene) -> None:
    random, palette = scene.random, scene.palette
    is_park, is_sunny = random.chance(0.3), random.chance(0.6)
    scene.is_outdoors, scene.ambient = True, _SKYLIGHT
    if is_sunny:
        scene.cloud, scene.sky, scene.sun_power = (
            random.uniform(0, 0.55),
            _BLUE_SKY,
            palette.grey(1.5, 3),
        )
    else:
        scene.cloud, scene.sky, scene.sun_power = random.uniform(0.6, 1.2), _GREY_SKY, (0.15,) * 3
    road, pavement = random.uniform(*((1, 2) if is_park else (3, 5.5))), random.uniform(1.5, 4)
    kerb = 0.01 if is_park else random.uniform(0.1, 0.15)
    green = random.uniform(0.5, 1), random.uniform(0.5, 0.8), 0.5
    grass = palette.textured("grass", 1.5, green, roughness=0.95)
    garden = random.uniform(8, 20) if is_park else random.choice([0.3, random.uniform(3, 8)])
    profile = _Profile(road, pavement, garden, kerb, is_park)
    long, wide = random.choice([(0.2, 0.1), (0.4, 0.4), (0.9, 0.6)])
    bond = random.choice([Pattern.TILES, Pattern.BRICKS])
    paving = palette.textured(
        "concrete", 1.5, roughness=0.9, pattern=bond, cell_u=long, cell_v=wide, gap=0.01
    )
    kind, shade = random.choice(["ground", "concrete"]), palette.grey(0.3, 0.9)
    surface = palette.textured(kind, 2.0, shade, roughness=random.choice([0.9, 0.9, 0.9, 0.25]))
    scene.box(Pose(0, 0, -1), (_GROUND_M, _GROUND_M, 1), surface, Label.FLOOR)
    lane = Room(scene, "road", -45, -road, 45, road, _HEADROOM_M)
    for x in () if is_park else range(-60, 60, 6):
        scene.box(Pose(x, 0), (2.5, 0.12, 0.002), _ROAD_PAINT, Label.FLOOR)
    for side in (1, -1):
        origin = Pose(0, 0, 0, 0 if side > 0 else pi)
        _verge_ground(scene, origin, profile, grass, paving)
        near, far = sorted((side * (road + 0.1), side * (profile.frontage - 0.2)))
        verge = Room(scene, "pavement", -35, near, 35, far, _HEADROOM_M, kerb)
        _terrace(scene, origin, profile)
        for x in () if is_park else range(-42, 42, 6):
            if random.chance(0.5):
                along, turn = x + random.gauss(0, 0.3), pi / 2 + random.gauss(0, 0.03)
                place(lane, "car " * 9 + "lorry", origin.at(along, road - 1.25, turn=turn))
        _furnish_verge(verge, origin, profile)
    for end in (-1, 1):
        _building(scene, Pose(end * random.uniform(60, 90), 0, 0, -end * pi / 2), 30)


def _verge_ground(
    scene: Scene, origin: Pose, profile: _Profile, grass: Material, paving: Material
) -> None:
    def strip(start: float, width: float, height: float, material: Material) -> None:
        middle = origin.at(0, profile.road + start + width / 2)
        scene.box(middle, (_GROUND_M, width, height), material, Label.FLOOR)

    strip(0, _KERB_WIDTH_M, profile.kerb + 0.004, scene.palette.textured("concrete", 1.0))
    strip(_KERB_WIDTH_M, profile.pavement, profile.kerb, grass if profile.is_park else paving)
    beyond = grass if profile.is_park or scene.random.chance(0.6) else paving
    strip(_KERB_WIDTH_M + profile.pavement, 140, profile.kerb, beyond)


def _terrace(scene: Scene, origin: Pose, profile: _Profile) -> None:
    random, x = scene.random, -70.0
    while x < 70:
        width = random.uniform(6, 16)
        if random.chance(0.4 if profile.is_park else 0.9):
            front = origin.at(x + width / 2, profile.frontage + random.uniform(0, 1.5))
            _building(scene, front, width)
        x += width + random.choice([0, 0, random.uniform(1, 6)])


def _furnish_verge(verge: Room, origin: Pose, profile: _Profile) -> None:
    scene, random = verge.scene, verge.random
    widest = 2 * (profile.garden + profile.pavement) + 3
    for _ in random.times(22 if profile.is_park else 9):
        if (pose := verge.anywhere((0.8, 0.8, 3))) and (
            model := scene.pick_fitting("tree tree tree lamppost", lambda w, d, h: w < widest)
        ):
            scene.put(model, pose)
    for _ in random.times(14):
        tree, x, behind = scene.pick("tree"), random.uniform(-90, 90), random.uniform(12, 35)
        scene.put(tree, origin.at(x, profile.frontage + behind, turn=random.uniform(0, 6)))
    counts = {
        "garden": 16,
        "bush": 6 + 2 * profile.garden,
        "person": 7,
        "cycle bin industrial pet carton": 10,
    }
    for groups, mean in counts.items():
        for _ in random.times(mean):
            if placed := place(verge, groups, "free"):
                scene.sights.append((verge, placed.pose.at(z=0.5)))
    for _ in random.times(6):
        pole(verge)
        if pose := verge.anywhere((1, 1, 0.3), solid=False):
            scatter(verge, pose, level_spots(random, (1, 1, 0)), "floor", 4)
    for _ in random.times(2):
        if pose := verge.anywhere((0.2, 6, 1), square=1):
            railing(scene, pose.at(0, -3), 6, 0, random.choice([DARK, scene.palette.metal()]))


def _building(scene: Scene, pose: Pose, width: float) -> None:
    """With the middle of its front on `pose`."""
    random, palette = scene.random, scene.palette
    storey, storeys, trim = (
        random.uniform(2.8, 3.3),
        random.choice([1, 2, 2, 3, 4, 6]),
        palette.white(),
    )
    facings = [
        palette.bricks(),
        palette.wall(),
        palette.textured("plaster", 2.0, palette.pale()),
        palette.textured("concrete", 2.5),
    ]
    eaves = storeys * storey
    scene.box(pose.at(0, 4), (width, 8, eaves), random.choice(facings), Label.WALL)
    roof = Material(palette.muted(), pattern=Pattern.TILES, cell_u=0.3, cell_v=0.3, gap=0.03)
    scene.box(pose.at(0, 4, eaves), (width + 0.3, 8.5, 0.2), roof, Label.STRUCTURE)
    if storeys < 3:
        # A box on its edge makes a pitched roof.
        ridge = pose.at(0, 4 + 2.02, eaves - 2.02)
        scene.box(ridge, (width - 0.05, 5.7, 5.7), roof, Label.STRUCTURE, pitch=pi / 4)
    columns = max(1, int(width / random.uniform(2.2, 3.2)))
    wide, tall = random.uniform(0.9, 1.9), random.uniform(1.1, 1.6)
    entrance = random.randint(0, columns - 1)
    pane = Material((0.02, 0.025, 0.03), roughness=0.02, specular=random.uniform(0.1, 0.4))
    for column in range(columns):
        for level in range(storeys):
            bay = pose.at((column + 0.5) * width / columns - width / 2, 0, level * storey)
            if (column, level) == (entrance, 0):
                scene.put(scene.pick("door"), bay.at(z=0.1))
                continue
            sill = bay.at(z=0.95)
            scene.box(sill, (wide, 0.02, tall), pane, Label.WINDOW)
            scene.box(sill, (0.05, 0.06, tall), trim, Label.WINDOW)
            surround(scene, sill, (wide, 0.12, tall), trim, Label.WINDOW, has_sill=True)
