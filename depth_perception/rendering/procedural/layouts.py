"""Whole scenes: homes, office floors, halls, warehouses and stairwells, or else a street."""

from collections.abc import Sequence
from itertools import combinations
from math import pi

from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.procedural import architecture
from depth_perception.rendering.procedural.furnishing import finishing_touches, furnish
from depth_perception.rendering.procedural.scene import (
    Pose,
    Room,
    Scene,
    Size,
)
from depth_perception.rendering.procedural.streets import street

# How often each kind comes up and, in homes, its least and greatest width in metres.
_HOME_ROOMS = {
    "bedroom": (6, 3.2, 5.0),
    "living": (6, 4.0, 6.8),
    "dining": (2, 3.2, 4.8),
    "kitchen": (4, 2.7, 4.8),
    "bathroom": (2.5, 1.8, 2.6),
    "office": (2, 2.8, 4.6),
    "workshop": (0.7, 3.0, 5.0),
}
_OFF_CORRIDORS = {
    "office": 5,
    "workshop": 2,
    "canteen": 2,
    "kitchen": 1,
    "classroom": 1,
    "lobby": 1,
}
_HALLS = {"office": 4, "classroom": 2, "canteen": 2, "lobby": 2, "shop": 2.5, "workshop": 2.5}


def lay_out(scene: Scene, indoors_only: bool = False) -> None:
    """Fill an empty scene."""
    weights = {_home: 46, _office_floor: 15, _hall: 17, _warehouse: 7, _stairwell: 5}
    if not indoors_only:
        weights[street] = 10
    scene.random.choices(list(weights), list(weights.values()))[0](scene)


def _home(scene: Scene) -> None:
    """Two rows of rooms, back to back."""
    random, rooms = scene.random, []
    weights = [weight for weight, _, _ in _HOME_ROOMS.values()]
    kinds = random.choices(list(_HOME_ROOMS), weights, k=random.randint(2, 4))
    height, ends = random.uniform(2.35, 3.0), [0, random.uniform(-1, 1)]
    usual_depth = random.uniform(3.2, 5.2)
    for index, kind in enumerate(kinds):
        row, width = index % 2, random.uniform(*_HOME_ROOMS[kind][1:])
        depth = (
            random.uniform(2.2, 3.2)
            if kind == "bathroom"
            else usual_depth * random.uniform(0.9, 1.15)
        )
        rooms.append(_room(scene, kind, (ends[row], -depth * row), (width, depth, height)))
        ends[row] += width
    _build(scene, rooms)


def _office_floor(scene: Scene) -> None:
    """A corridor with rooms on both sides, and perhaps another across its end."""
    random = scene.random
    length, width, height = (
        random.uniform(8, 30),
        random.uniform(1.3, 3.0),
        random.uniform(2.4, 3.2),
    )
    rooms = [_room(scene, "corridor", (0, 0), (length, width, height))]
    rooms[0].appeal *= 3
    for row in (0, 1):
        x, count = random.uniform(0, length / 2), random.randint(1, 2)
        for kind in random.choices(list(_OFF_CORRIDORS), list(_OFF_CORRIDORS.values()), k=count):
            frontage, depth = random.uniform(3.2, 7), random.uniform(3.5, 6)
            if x + frontage < length:
                corner = x, -depth if row else width
                rooms.append(_room(scene, kind, corner, (frontage, depth, height)))
            x += frontage
    if random.chance(0.5):
        before, across, beyond = (
            random.uniform(0, 6),
            random.uniform(1.5, 2.5),
            random.uniform(0, 6),
        )
        size = across, before + width + beyond, height
        rooms.append(_room(scene, "corridor", (length, -before), size))
    _build(scene, rooms)


def _hall(scene: Scene) -> None:
    random = scene.random
    (kind,) = random.choices(list(_HALLS), list(_HALLS.values()))
    grandeur = 1.7 if kind in ("lobby", "canteen") and random.chance(0.5) else 1
    size = [random.uniform(*bounds) * grandeur for bounds in ((7, 15), (5.5, 11), (2.6, 3.6))]
    _build(scene, [_room(scene, kind, (0, 0), size)])


def _warehouse(scene: Scene) -> None:
    size = [scene.random.uniform(*bounds) for bounds in ((13, 30), (10, 22), (4.6, 8))]
    _build(scene, [_room(scene, "warehouse", (0, 0), size)])


def _stairwell(scene: Scene) -> None:
    """A flight from y = `foot` to `edge`, and the landing above it."""
    random, palette = scene.random, scene.palette
    steps = random.choice([random.randint(3, 7), random.randint(12, 17), random.randint(12, 17)])
    rise, going, wide = (
        random.uniform(0.16, 0.19),
        random.uniform(0.25, 0.3),
        random.uniform(0.9, 1.8),
    )
    width = wide + random.choice([0.02, random.uniform(1, 4), random.uniform(1, 4)])
    foot, landing = random.uniform(2, 4.5), random.uniform(1.8, 3.5)
    top, edge = steps * rise, foot + steps * going
    room = Room(scene, "stairs", 0, 0, width, edge + landing, top + random.uniform(2.4, 2.9))
    upper = Room(scene, "corridor", 0, edge, width, edge + landing, room.height - top, top)
    upper.sides, upper.appeal = [0, 1, 3], room.appeal
    tread, below = palette.floor("planks planks tiles carpet concrete"), upper.centre.at(z=-top)
    architecture.flight(scene, Pose(wide / 2, foot), wide, steps, rise, going, tread)
    scene.box(below, (width, landing, top - 0.03), palette.wall(), Label.WALL)
    scene.box(upper.centre.at(z=-0.03), (width, landing, 0.03), tread, Label.FLOOR)
    if width > wide + 0.3:
        start = Pose(wide, edge + 0.04, top, -pi / 2)
        architecture.railing(scene, start, width - wide, 0, palette.metal())
    room.claim(below, (width, landing, room.height), force=True)
    room.claim(Pose(wide / 2, (foot + edge) / 2), (wide, edge - foot, room.height), force=True)
    room.claim(Pose(wide / 2, foot - 0.4), (wide, 0.8, 2), solid=False, force=True)
    upper.claim(Pose(wide / 2, edge + 0.5, top), (wide, 1, 2), solid=False, force=True)
    scene.sights.append((room, Pose(wide / 2, foot + 0.5, 0.5)))
    scene.sights.append((upper, Pose(wide / 2, edge - 1, top - 0.7)))
    architecture.closed_door(upper, palette.white(), palette.board())
    finishing_touches(upper)
    _build(scene, [room])


def _room(scene: Scene, kind: str, corner: tuple[float, float], size: Size) -> Room:
    """`corner` and `size` are those of the walls' centre lines."""
    (x, y), (width, depth, height), half = corner, size, architecture.HALF_WALL_M
    return Room(scene, kind, x + half, y + half, x + width - half, y + depth - half, height)


def _build(scene: Scene, rooms: Sequence[Room]) -> None:
    """Connect, enclose, furnish and light the rooms."""
    random, palette = scene.random, scene.palette
    is_day = random.chance(0.85)
    trim = random.choice([palette.white(), palette.white(), palette.wood()])
    leaf, usual_paint = palette.board(), palette.wall()
    if is_day and random.chance(0.35):
        scene.sun_power = palette.grey(3, 8)
    for a, b in combinations(rooms, 2):
        door_chance = 0.9 if a.kind == "corridor" or len(rooms) < 5 else 0.15
        architecture.connect(a, b, trim, leaf, door_chance)
    for room in rooms:
        for side in sorted(set(range(4)) - room.shared_sides):
            for _ in range(max(1, int(room.lengths[side] / 3.2)) if random.chance(0.55) else 0):
                architecture.window(room, side, trim, is_day)
        metres_a_door = 2.2 if room.kind == "corridor" else 8
        for _ in random.times(max(room.width, room.depth) / metres_a_door):
            architecture.closed_door(room, trim, leaf)
        paint = usual_paint if random.chance(0.6) else palette.wall()
        architecture.enclose(room, trim, paint)
        is_open_plan = room.kind not in ("corridor", "warehouse")
        if is_open_plan and room.area > 80 and random.chance(0.5):
            architecture.pillars(room)
        for _ in random.times(
            0.6 if is_open_plan and room.area > 25 and room.kind != "stairs" else 0
        ):
            architecture.partition(room, paint)
        furnish(room)
        architecture.illuminate(room)
