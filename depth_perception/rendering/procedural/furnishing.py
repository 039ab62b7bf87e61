"""What goes into each kind of room."""

from collections.abc import Callable
from functools import partial
from math import pi

from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.procedural import furniture, stock
from depth_perception.rendering.procedural.clutter import (
    level_spots,
    scatter,
)
from depth_perception.rendering.procedural.furniture import (
    Where,
    place,
    shelving,
    storage,
    wall_shelves,
)
from depth_perception.rendering.procedural.materials import DARK, MIRROR, Material
from depth_perception.rendering.procedural.scene import Pose, Room

Furnisher = Callable[[Room], object]

_HOME_ROOMS = {"bedroom", "living", "dining", "kitchen", "bathroom"}
_HANGING_LABELS = {"picture": Label.PICTURE, "mirror": Label.MIRROR, "whiteboard": Label.WHITEBOARD}
_FLOOR_PAINT = Material((0.8, 0.6, 0.03))


def furnish(room: Room) -> None:
    _FURNISHERS[room.kind](room)
    finishing_touches(room)


def finishing_touches(room: Room) -> None:
    """Things found in any room: pictures, sockets, bins, bags, litter and people."""
    random, mess, span = room.random, room.scene.mess, min(room.area, 150) ** 0.5
    spare = _model("night_stand low_table cabinet dresser chair", "home")
    is_narrow = room.kind in ("corridor", "stairs", "bathroom")
    _some(room, 0 if is_narrow else span * 0.5 * mess, storage, shelving, wall_shelves, spare)
    for _ in random.times(span * 1.1):
        _wall_hanging(room)
    pieces_a_metre: list[tuple[Furnisher, float]] = [
        (_model("switch"), 0.7),
        (_model("mounted"), 0.15),
        (_model("radiator"), 0.15),
        (_model("bin"), 0.25),
        (partial(place, groups="plant", fits=lambda w, d, h: h > 0.5), 0.15),
        (_model("bag carton odd"), 0.25 * mess),
        (partial(place, groups="person", where="free"), 0.06),
        (partial(place, groups="pet", where="free"), 0.015),
        (partial(place, groups="chair stool office_chair", where="free"), 0.12),
        (partial(place, groups="bag carton bin", where="free"), 0.12 * mess),
        (partial(place, groups="rug", where="free", fits=lambda w, d, h: w < 1), 0.04),
        (furniture.pole, 0.1),
        (stock.carton_stack, 0.15 * mess),
        (_litter, 0.45 * mess),
    ]
    for add, mean in pieces_a_metre:
        for _ in random.times(span * mean):
            add(room)


def grid(room: Room, step_x: float, step_y: float, margin: float) -> list[Pose]:
    """Centred in the room."""
    columns, rows = int((room.width - 2 * margin) / step_x), int((room.depth - 2 * margin) / step_y)
    return [
        room.centre.at((column - (columns - 1) / 2) * step_x, (row - (rows - 1) / 2) * step_y)
        for row in range(rows)
        for column in range(columns)
    ]


def _model(groups: str, theme: str = "", items: float = 6) -> Furnisher:
    return partial(place, groups=groups, theme=theme, items=items)


def _some(room: Room, mean: float, *furnishers: Furnisher) -> None:
    """About `mean` pieces, each from any of the furnishers."""
    for _ in room.random.times(mean):
        room.random.choice(furnishers)(room)


def _litter(room: Room) -> None:
    random, side = room.random, room.random.uniform(0.5, 1.3)
    if pose := room.anywhere((side, side, 0.3), solid=False, square=1):
        spots, theme = (
            level_spots(random, (side, side, 0.002)),
            random.choice(["floor", "floor", "work"]),
        )
        scatter(room, pose, spots, theme, random.choice([1, 2, 4, 10]) * side)


def _rug(room: Room) -> None:
    random, palette = room.random, room.palette
    width = min(random.uniform(0.9, 3), room.width - 0.6)
    depth = min(random.uniform(0.6, 2.2), room.depth - 0.6)
    x, y = (random.uniform(-0.4, 0.4) * spare for spare in (room.width - width, room.depth - depth))
    weaves = [
        palette.picture(roughness=0.9),
        palette.fabric(),
        palette.textured("carpet", 1.5, roughness=0.9),
    ]
    room.scene.box(room.centre.at(x, y), (width, depth, 0.008), random.choice(weaves), Label.MAT)


def _wall_hanging(room: Room) -> None:
    scene, random, palette = room.scene, room.random, room.palette
    others = (
        ["mirror"] if room.kind in _HOME_ROOMS else ["whiteboard", "notices", "notices", "screen"]
    )
    kind = random.choice(["picture"] * 5 + others)
    if kind in ("picture", "mirror"):
        width, height = random.uniform(0.2, 1.0), random.uniform(0.25, 0.9)
    else:
        width, height = random.uniform(1.0, 2.2), random.uniform(0.8, 1.2)
    pose = room.by_wall((width, 0.04, height), random.uniform(1.35, 1.75) - height / 2, solid=False)
    if pose is None:
        return
    if kind == "screen":
        furniture.screen(scene, pose, min(width, height / 0.58), stand=0)
        return
    label, border = _HANGING_LABELS.get(kind, Label.PROP), random.uniform(0.02, 0.09)
    faces = {
        "picture": palette.picture(),
        "mirror": MIRROR,
        "whiteboard": palette.white()._replace(roughness=0.15),
        "notices": palette.cardboard(),
    }
    frame = random.choice([palette.wood(), DARK, palette.white()])
    scene.box(pose.at(0, 0.008), (width, 0.024, height), frame, label)
    inside = width - border, 0.002, height - border
    scene.box(pose.at(0, -0.004, border / 2), inside, faces[kind], label)
    for index in random.times({"notices": 9, "whiteboard": 2}.get(kind, 0)):
        x, z = random.uniform(-0.5, 0.5) * (width - 0.3), random.uniform(0.03, height - 0.33)
        sheet, printed = (
            pose.at(x, -0.006 - 0.0003 * index, z),
            random.choice([palette.paper(), palette.picture()]),
        )
        scene.box(sheet, (0.21, 0.001, 0.297), printed, Label.PAPER, roll=random.gauss(0, 0.04))


def _bedroom(room: Room) -> None:
    random = room.random
    bed = place(room, "bed", theme="soft", items=4) if random.chance(0.5) else None
    if bed := bed or furniture.bed(room) or furniture.bed(room):
        for side in (-1, 1):
            beside = bed.pose.at(side * (bed.width / 2 + 0.33), bed.depth / 2 - 0.27)
            if (stand := place(room, "night_stand", beside, "home", 3)) and random.chance(0.6):
                furniture.lamp(
                    room, stand.pose.at(0, 0.08, stand.height), random.uniform(0.35, 0.6)
                )
    place(room, "wardrobe")
    place(room, "dresser", theme="home", items=10)
    seat = _model("armchair chair bulky", "soft", 1)
    _some(room, room.area / 5, furniture.desk, storage, shelving, wall_shelves, seat)
    if random.chance(0.5):
        _rug(room)


def _lounge(room: Room) -> None:
    """A sofa with cushions, a low table and armchairs."""
    random = room.random
    usual: tuple[Where, ...] = ("wall", "wall", "free")
    attempts = (place(room, "sofa", where, "soft", 4) for where in (random.choice(usual), *usual))
    if not (sofa := next(filter(None, attempts), None)):
        return
    pose, width, depth, _ = sofa
    place(room, "low_table", pose.at(0, -depth / 2 - random.uniform(0.7, 0.9)), "home", 12)
    for side in (-1, 1):
        if random.chance(0.6):
            turn = -side * random.uniform(1.0, 1.6)
            facing = pose.at(side * (width / 2 + 0.45), -depth / 2 - 0.9, turn=turn)
            place(room, "armchair", facing, "soft", 1)
        if random.chance(0.5):
            place(room, "night_stand plant", pose.at(side * (width / 2 + 0.35)), "home", 3)


def _living(room: Room) -> None:
    random = room.random
    _lounge(room)
    if stand := place(room, "tv_stand dresser", fits=lambda w, d, h: h < 0.9 and w > 0.9):
        top = stand.pose.at(z=stand.height)
        furniture.screen(room.scene, top, random.uniform(0.8, 1.4), stand=0.06)
        room.claim(top, (1.4, stand.depth, 0.9), force=True)
    if room.area > 22:
        second_groups: list[Furnisher] = [furniture.dining_set, _lounge]
        random.choice(second_groups)(room)
    if pose := room.by_wall((0.42, 0.42, 1.7), gap=0.05):
        furniture.lamp(room, pose, random.uniform(1.3, 1.7))
    bookcase = _model("bookcase", "home", 45)
    other = _model("armchair bulky plant low_table floor_lamp", "home", 3)
    _some(room, room.area / 4.5, storage, shelving, wall_shelves, bookcase, other)
    if random.chance(0.7):
        _rug(room)


def _dining(room: Room) -> None:
    random = room.random
    theme = random.choice(["kitchen", "work", "home"])
    furniture.dining_set(room, theme, items=random.choice([10, 25, 50]))
    other = _model("dresser bookcase plant", "kitchen", 12)
    _some(room, room.area / 4, storage, storage, shelving, other)
    if random.chance(0.4):
        _rug(room)


def _kitchen(room: Room) -> None:
    random, palette = room.random, room.palette
    handle, fronts = palette.metal(), palette.board()
    worktop = random.choice([palette.textured("stone", 0.7, roughness=0.15), palette.board()])
    furniture.kitchen_run(room, fronts, worktop, handle)
    place(room, "fridge")
    for _ in range(random.randint(1, 2)):
        furniture.kitchen_run(room, fronts, worktop, handle)
    place(room, "appliance", theme="kitchen", items=2)
    width = random.uniform(1.2, 2)
    space = width + 1, 1.9, 0.9
    if random.chance(0.4) and (island := room.anywhere(space, solid=False, square=1, tries=30)):
        furniture.cupboard(room.scene, island, (width, 0.7, 0.86), fronts, handle=handle)
        room.scene.box(island.at(0, 0.08, 0.86), (width + 0.06, 0.92, 0.04), worktop, Label.COUNTER)
        room.claim(island, (width, 0.9, 0.9), force=True)
        scatter(room, island, level_spots(random, (width, 0.7, 0.9)), "kitchen", 20)
    furniture.dining_set(room, items=20)
    wall_shelves(room, "kitchen")


def _bathroom(room: Room) -> None:
    place(room, "bath")
    if basin := place(room, "basin", theme="bathroom"):
        mirror = basin.pose.at(0, basin.depth / 2 - 0.01, room.z + 1.15 - basin.pose.z)
        if room.claim(mirror, size := (basin.width, 0.02, 0.75), solid=False):
            room.scene.box(mirror, size, MIRROR, Label.MIRROR)
    place(room, "toilet")
    for groups in ["mounted_bathroom"] * 4 + ["appliance cabinet shower_curtain"]:
        place(room, groups, theme="bathroom")
    wall_shelves(room, "bathroom")
    if pose := room.anywhere((0.75, 0.5, 0.02), solid=False, square=0.8):
        room.scene.box(pose, (0.75, 0.5, 0.012), room.palette.fabric(), Label.MAT)


def _office(room: Room) -> None:
    scene, random, palette = room.scene, room.random, room.palette
    size = width, depth, _ = random.choice([1.2, 1.4, 1.6]), random.choice([0.7, 0.8]), 0.74
    top, support, chair = palette.board(), palette.metal(), scene.pick("office_chair")
    finish, divider = scene.finish(chair), palette.fabric()
    divider_height = random.choice([0, 0, 1.1, 1.25, 1.5])
    for pose in (
        grid(room, width + 0.02, random.uniform(3.6, 4.4), 0.7)[:22] if room.area > 28 else []
    ):
        if random.chance(0.88) and room.claim(pose, (width, 2 * depth + 0.05, 1.2), solid=False):
            scene.box(pose, (width, 0.04, divider_height), divider, Label.STRUCTURE)
            for turn in (0, pi):
                desk = pose.at(turn=turn).at(0, -depth / 2 - 0.025)
                furniture.workstation(room, desk, size, top, support, chair, finish)
    for _ in range(random.randint(2, 3)):
        furniture.desk(room)
    files, other = partial(storage, theme="office"), _model("office_floor bookcase", "office", 15)
    _some(room, min(room.area / 3.5, 14), files, shelving, wall_shelves, other)


def _classroom(room: Room) -> None:
    scene, random, palette = room.scene, room.random, room.palette
    size = width, depth, _ = random.choice([0.7, 1.2, 1.4]), random.uniform(0.5, 0.7), 0.74
    top, support, chair = palette.board(), palette.metal(), scene.pick("chair")
    finish = scene.finish(chair)
    for square in grid(room, width + random.choice([0.02, 0.7]), random.uniform(1.4, 1.9), 0.9)[
        :60
    ]:
        pose = square.at(turn=random.gauss(0, 0.02))
        if room.claim(pose, [side - 0.04 for side in size], solid=False):
            furniture.table(scene, pose, size, top, support)
            scatter(room, pose, level_spots(random, size, count=8), "office", 2)
            for x in [0] if width < 1 else [-0.32, 0.32]:
                furniture.seat(room, pose.at(x, -depth / 2 - 0.12, turn=pi), chair, finish)
    _some(room, 7, storage, shelving)


def _canteen(room: Room) -> None:
    chair = room.scene.pick("chair")
    for _ in range(min(int(room.area / 7) + 1, 26)):
        furniture.dining_set(room, room.random.choice(["kitchen", "office"]), chair, items=5)
    _some(room, room.area**0.5 / 2, storage, _model("sofa fridge plant office_floor"))


def _lobby(room: Room) -> None:
    groups = "plant bulky desk person person stool garden"
    for _ in room.random.times(room.area**0.5 / 2.5):
        _lounge(room)
        place(room, groups, "free", "office", fits=lambda w, d, h: h > 0.45 and max(w, d) < 2.8)
        storage(room, "office")


def _shop(room: Room) -> None:
    """Aisles of shelves: a shop or a library."""
    random = room.random
    theme, material = random.choice(["books", "shop", "shop"]), room.palette.board()
    size = width, depth, height = 1.2, 0.36, random.choice([1.4, 1.8, 2.1])
    for pose in grid(room, width, random.uniform(2.0, 3.0), 1.1)[:32]:
        if random.chance(0.9) and room.claim(pose, (width, 2 * depth, height)):
            for turn in (0, pi):
                shelving(room, theme, pose.at(turn=turn).at(0, -depth / 2), size, material)
    for _ in range(14):
        shelving(room, theme, None, size, material)
    furniture.dining_set(room, "office")


def _workshop(room: Room) -> None:
    """A laboratory, garage or store room."""
    random, palette = room.random, room.palette
    for _ in random.times(min(room.area / 4, 16)):
        bench = random.uniform(1.2, 2.2), random.uniform(0.6, 0.9), random.uniform(0.74, 0.92)
        if random.chance(0.45):
            rack = random.uniform(0.9, 1.8), random.uniform(0.4, 0.6), random.uniform(1.5, 2.1)
            shelving(room, "work", size=rack)
            continue
        if random.chance(0.6):
            pose = room.by_wall(bench, solid=False, gap=0.03)
        else:
            pose = room.anywhere(bench, solid=False, square=0.9)
        if pose:
            furniture.table(room.scene, pose, bench, palette.board(), palette.metal())
            scatter(room, pose, level_spots(random, bench, count=90), "work", 36)
    for _ in random.times(min(room.area / 8, 8)):
        place(room, "industrial cycle appliance stool cabinet", _wall_or_free(room), "work")
        stock.carton_stack(room)


def _warehouse(room: Room) -> None:
    scene, random = room.scene, room.random
    upright, beam = (
        Material(room.palette.colour((0.6, 0.95), (0.5, 0.9), 0.3), roughness=0.4) for _ in range(2)
    )
    levels, aisle = min(int(room.height / 1.55), random.randint(2, 4)), random.uniform(3.4, 5.5)
    for pose in grid(room, stock.BAY_M, aisle, random.uniform(1, 3))[:30]:
        if random.chance(0.85) and room.claim(pose, (stock.BAY_M, 1.1, levels * stock.LEVEL_M)):
            stock.pallet_rack(scene, pose, levels, upright, beam)
            scene.box(pose.at(0, -0.9), (stock.BAY_M, 0.09, 0.001), _FLOOR_PAINT, Label.FLOOR)
    for _ in random.times(room.area / 30):
        if free := room.anywhere((stock.PALLET_WIDTH_M, stock.PALLET_DEPTH_M, 1.5), square=0.6):
            stock.pallet(scene, free, random.uniform(0.2, 1.8))
        place(room, "industrial industrial industrial person", _wall_or_free(room))
    _workshop(room)


def _corridor(room: Room) -> None:
    groups = "stool chair plant bin cabinet office_floor carton cycle dresser"
    deepest = min(room.width, room.depth) - 1
    for _ in room.random.times(max(room.width, room.depth) / 4):
        place(room, groups, "wall", "office", 3, lambda w, d, h: h > 0.4 and d < deepest)


def _wall_or_free(room: Room) -> Where:
    return "free" if room.random.randrange(2) else "wall"


_FURNISHERS = {
    "bedroom": _bedroom,
    "living": _living,
    "dining": _dining,
    "kitchen": _kitchen,
    "bathroom": _bathroom,
    "office": _office,
    "classroom": _classroom,
    "canteen": _canteen,
    "lobby": _lobby,
    "shop": _shop,
    "workshop": _workshop,
    "warehouse": _warehouse,
    "corridor": _corridor,
    "stairs": _corridor,
}
