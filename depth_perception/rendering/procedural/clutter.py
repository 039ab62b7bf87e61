"""Small things that lie on furniture and floors."""

from collections.abc import Sequence
from math import hypot, pi

from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.assets.storage import Spot
from depth_perception.rendering.procedural.materials import DARK, Material
from depth_perception.rendering.procedural.randomness import SceneRandom
from depth_perception.rendering.procedural.scene import Pose, Room, Scene, Size
from depth_perception.rendering.tracer.records import Pattern

Footprint = tuple[float, float, float, float]
"""The x, y, z and radius of something that already stands there."""

# Groups of models and kinds of built things; one that is named twice is twice as likely.
_THEMES = {
    "home": "thing thing household kitchen toy lamp plant office books books paper packet "
    "vessel vessel cable",
    "kitchen": "kitchen kitchen kitchen kitchen household household packet vessel",
    "bathroom": "bathroom bathroom vessel vessel cloth household",
    "office": "office office thing computer paper paper books books packet vessel cable kitchen "
    "household crate",
    "work": "household household household thing packet packet crate cable vessel office "
    "kitchen toy",
    "soft": "cloth cloth cushion cushion clothes clothes toy bag books thing",
    "floor": "clothes clothes toy toy thing household household cable cable packet bag cloth "
    "books paper crate vessel carton",
    "shop": "packet packet packet household vessel kitchen crate",
}
_WIDTH_PER_RADIUS = 2.3
"""More than two, so that things may overhang a little."""


def scatter(
    room: Room,
    pose: Pose,
    spots: Sequence[Spot],
    theme: str,
    count: float,
    taken: Sequence[Footprint] = (),
) -> None:
    """Put about `count` things on spots that are given relative to `pose`."""
    scene, random, placed = room.scene, room.random, list(taken)
    for _ in range(round(count * scene.mess * random.uniform(0.6, 1.6)) if spots else 0):
        x, y, z, radius, headroom = random.choice(spots)
        for other_x, other_y, other_z, other_radius in placed:
            if abs(z - other_z) < 0.1:
                radius = min(radius, hypot(x - other_x, y - other_y) - other_radius)
        place = pose.at(x, y, z)
        if radius > 0.025 and (used := _small_thing(scene, place, theme, radius, headroom)):
            placed.append((x, y, z, used))
            if headroom > 0.6 and place.z - room.z < 1.15:
                scene.close_ups.append((room, place))


def level_spots(
    random: SceneRandom, size: Size, headroom: float = 1.0, count: int = 40
) -> list[Spot]:
    """On the top of a box of this size."""
    (width, depth, z), spots = size, []
    for _ in range(count):
        x, y = random.uniform(-0.5, 0.5) * width, random.uniform(-0.5, 0.5) * depth
        spots.append(Spot(x, y, z, min(width / 2 - abs(x), depth / 2 - abs(y)) + 0.03, headroom))
    return spots


def fill_shelf(
    room: Room, pose: Pose, width: float, depth: float, headroom: float, theme: str
) -> None:
    """Line a shelf with runs of books, rows of packets, cartons or odd things."""
    scene, random, palette = room.scene, room.random, room.palette
    x = -width / 2
    while x < width / 2 - 0.1:
        run, draw = min(random.uniform(0.15, 0.6), width / 2 - x), random.random()
        if theme == "books" and draw < 0.7:
            run = min(run, random.uniform(0.08, 0.3))
            spines = Material(
                pattern=Pattern.BOOKS, cell_u=random.uniform(0.015, 0.05), roughness=0.6
            )
            place = pose.at(x + run / 2, random.uniform(-0.03, 0.01))
            deep = min(depth - 0.04, random.uniform(0.14, 0.22))
            tall = min(headroom - 0.01, random.uniform(0.18, 0.31))
            lean = random.choice([0, 0, 0, 0.08])
            scene.box(place, (run, deep, tall), spines, Label.BOOKS, roll=lean)
        elif theme == "shop" and draw < 0.85:
            count, printed = max(1, int(run / random.uniform(0.08, 0.25))), palette.picture()
            tall = min(headroom - 0.02, random.uniform(0.12, 0.32))
            for index in range(count):
                place = pose.at(x + (index + 0.5) * run / count, random.uniform(0, 0.04))
                scene.box(place, (run / count - 0.01, depth * 0.7, tall), printed, Label.BOX)
        elif draw < (0.55 if theme == "work" else 0.2):
            place = pose.at(x + run / 2, turn=random.gauss(0, 0.05))
            deep = depth * random.uniform(0.6, 0.95)
            tall = min(headroom * random.uniform(0.4, 0.92), 0.45)
            material = random.choice([palette.cardboard(), palette.package()])
            scene.box(place, (run * 0.9, deep, tall), material, Label.BOX)
        elif draw < 0.93:
            kinds = "home" if theme == "books" else theme
            _small_thing(scene, pose.at(x + run / 2), kinds, min(run, depth) / 2, headroom)
        x += run + 0.003


def _small_thing(scene: Scene, pose: Pose, theme: str, radius: float, headroom: float) -> float:
    """Put down one thing that fits the space, and return its radius; 0 if none did."""
    random, palette, uniform = scene.random, scene.palette, scene.random.uniform
    kind, widest = random.choice(_THEMES[theme].split()), _WIDTH_PER_RADIUS * radius
    pose = pose.at(turn=random.gauss(0, 0.3) if random.chance(0.5) else uniform(0, 2 * pi))
    built: dict[str, Size] = {
        "books": (uniform(0.13, 0.21), uniform(0.2, 0.29), 0.15),
        "paper": (0.21, 0.297, uniform(0.001, 0.015)),
        "packet": (uniform(0.06, 0.3), uniform(0.04, 0.2), uniform(0.04, 0.28)),
        "vessel": (bore := uniform(0.05, 0.12), bore, uniform(0.08, 0.3)),
        "crate": (uniform(0.2, 0.45), uniform(0.15, 0.3), uniform(0.08, 0.25)),
        "cloth": (uniform(0.2, 0.6), uniform(0.2, 0.5), uniform(0.04, 0.14)),
        "cushion": (side := uniform(0.35, 0.48), side, uniform(0.1, 0.16)),
    }
    if kind in built:
        width, depth, height = size = built[kind]
        if max(width, depth) > widest or height > headroom:
            return 0
        _build(scene, kind, pose, size)
        return (width + depth) / 4
    model = scene.pick_fitting(
        kind, lambda w, d, h: max(w, d) < widest and h < headroom and max(w, d, h) > 0.04
    )
    if model is None:
        return 0
    if kind == "cable":
        scene.put(model, pose, random.choice([DARK, DARK, palette.plastic()]))
        return 0.02
    scene.put(model, pose)
    return sum(model.size[:2]) / 4


def _build(scene: Scene, kind: str, pose: Pose, size: Size) -> None:
    random, palette = scene.random, scene.palette
    if kind == "books":
        for _ in range(random.randint(1, 4)):
            thickness = random.uniform(0.01, 0.037)
            cover = random.choice([palette.picture(), palette.plastic()])
            scene.box(pose, (*size[:2], thickness), cover, Label.BOOKS)
            pose = pose.at(0, 0, thickness, random.gauss(0, 0.2))
    elif kind == "paper":
        sheets = [palette.paper(), palette.paper(), palette.picture()]
        scene.box(pose, size, random.choice(sheets), Label.PAPER)
    elif kind == "packet":
        scene.box(pose, size, palette.package(), Label.BOX)
    elif kind in ("cloth", "cushion"):
        label = Label.CLOTHES if kind == "cloth" else Label.PILLOW
        scene.shape(kind, pose, size, palette.fabric(), label)
    else:
        glazes = [
            palette.plastic(),
            palette.plastic(),
            palette.textured("photo", 0.2, roughness=0.3),
        ]
        label = Label.BOX if kind == "crate" else Label.PROP
        scene.shape(kind, pose, size, random.choice(glazes), label)
