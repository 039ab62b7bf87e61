"""Furniture: models with things on them, and pieces built from boxes at standard sizes."""

from math import pi
from typing import Literal, NamedTuple

from depth_perception.rendering.assets.catalogue import Model
from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.assets.storage import Spot
from depth_perception.rendering.procedural.clutter import (
    Footprint,
    fill_shelf,
    level_spots,
    scatter,
)
from depth_perception.rendering.procedural.materials import DARK, GLASS, Material
from depth_perception.rendering.procedural.scene import Fits, Lamp, Pose, Room, Scene, Size
from depth_perception.rendering.tracer.records import Mapping, Pattern

Where = Pose | Literal["wall", "free"]

# A robot's camera may be under these.
_ON_LEGS = {"table", "desk", "low_table"}
_EYE_CATCHING = {"bed", "sofa", "basin", "toilet", "bath"}
_TABLE_SIZES = ((0.8, 2.0), (0.7, 1.0), (0.72, 0.77))
_BLANK_SCREEN = Material((0.01, 0.01, 0.012), roughness=0.1)
_WARM = (1, 0.75, 0.45)


class Placed(NamedTuple):
    pose: Pose
    width: float
    depth: float
    height: float


def place(
    room: Room,
    groups: str,
    where: Where = "wall",
    theme: str = "",
    items: float = 6,
    fits: Fits = lambda *_: True,
) -> Placed | None:
    """Put down a model of one of the groups, if there is space, with `items` of a theme on it."""
    scene, random = room.scene, room.random
    model = scene.pick_fitting(groups, fits)
    if model is None:
        return None
    scale, solid = random.uniform(0.94, 1.06), model.group not in _ON_LEGS
    size = [side * scale for side in model.size]
    if isinstance(where, Pose):
        pose = where if room.claim(where, size, solid) else None
    elif where == "wall":
        gap = 0 if model.elevation else random.uniform(0.02, 0.08)
        pose = room.by_wall(size, model.elevation, solid, gap)
    else:
        pose = room.anywhere(size, solid, square=0.6 if max(size[:2]) > 1 else 0)
    if pose is None:
        return None
    scene.put(model, pose, size=size)
    if model.group in _EYE_CATCHING:
        scene.sights += [(room, pose)] * 2
    if theme:
        spots = [
            Spot(*(metres * scale for metres in spot)) for spot in model.spots if spot.z > 0.05
        ]
        scatter(room, pose, spots, theme, items)
    return Placed(pose, *size)


def _legs(scene: Scene, pose: Pose, size: Size, material: Material, label: Label) -> None:
    random, (width, depth, height) = scene.random, size
    thickness = random.uniform(0.022, 0.07)
    inset = random.uniform(0.04, 0.1)
    round_legs = random.chance(0.4)
    leg = thickness, thickness, height
    for x in (inset - width / 2, width / 2 - inset):
        for y in (inset - depth / 2, depth / 2 - inset):
            if round_legs:
                scene.shape("cylinder", pose.at(x, y), leg, material, label)
            else:
                scene.box(pose.at(x, y), leg, material, label)


def table(
    scene: Scene,
    pose: Pose,
    size: Size,
    top: Material,
    support: Material,
    label: Label = Label.TABLE,
) -> None:
    random = scene.random
    (width, depth, height), thickness = size, random.uniform(0.02, 0.045)
    underside = height - thickness
    scene.box(pose.at(z=underside), (width, depth, thickness), top, label)
    if label == Label.DESK and random.chance(0.5):
        scene.box(pose.at(0.012 - width / 2), (0.024, depth - 0.04, underside), top, label)
        pedestal = pose.at(width / 2 - 0.22, 0.01)
        cupboard(scene, pedestal, (0.42, depth - 0.06, underside), top, 3, label)
    else:
        _legs(scene, pose, (width, depth, underside), support, label)
        if random.chance(0.5) and top is not GLASS:
            apron = width - 0.14, depth - 0.14, 0.06
            scene.box(pose.at(z=underside - 0.06), apron, support, label)


def cupboard(
    scene: Scene,
    pose: Pose,
    size: Size,
    material: Material,
    drawers: int = 0,
    label: Label = Label.CABINET,
    handle: Material | None = None,
) -> None:
    """A carcass with doors, or with a stack of drawers."""
    palette = scene.palette
    (width, depth, height), handle = size, handle or palette.metal()
    columns = max(1, round(width / (0.7 if drawers else 0.48)))
    rows = drawers or 1
    w, h, panelled = width / columns, height / rows, material.roughness > 0.45
    scene.box(pose.at(0, 0.01), (width, depth - 0.02, height), material, label)
    behind_gaps = width - 0.01, 0.002, height - 0.01
    scene.box(pose.at(0, 0.019 - depth / 2, 0.005), behind_gaps, DARK, label)
    for i in range(columns):
        for j in range(rows):
            front = pose.at((i + 0.5) * w - width / 2, 0.009 - depth / 2, j * h)
            scene.box(front.at(z=0.003), (w - 0.006, 0.018, h - 0.006), material, label)
            if panelled and not drawers:
                scene.box(front.at(0, -0.01, 0.07), (w - 0.14, 0.012, h - 0.14), material, label)
            if drawers:
                scene.box(front.at(0, -0.022, h * 0.6), (0.13, 0.025, 0.012), handle, label)
            else:
                is_overhead = pose.z % 2.5 > 1.2
                x, z = (w / 2 - 0.035) * (-1) ** i, 0.05 if is_overhead else min(h - 0.18, 1.0)
                scene.box(front.at(x, -0.022, z), (0.012, 0.025, 0.13), handle, label)


def storage(room: Room, theme: str = "home") -> None:
    """A sideboard, chest of drawers, filing cabinet or wardrobe against a wall."""
    random, palette = room.random, room.palette
    sideboard = (random.uniform(0.8, 1.8), 0.42, random.uniform(0.6, 1.0)), 0, Label.CABINET
    chest = (random.uniform(0.7, 1.4), 0.48, random.uniform(0.75, 1.2)), 4, Label.DRESSER
    filing_cabinet = (0.45, 0.6, 1.32), 4, Label.CABINET
    wardrobe = (random.uniform(0.8, 1.9), 0.55, random.uniform(1.8, 2.1)), 0, Label.CABINET
    size, drawers, label = random.choice([sideboard, chest, filing_cabinet, wardrobe])
    if pose := room.by_wall(size, gap=0.02):
        cupboard(room.scene, pose, size, palette.board(), drawers, label)
        spots = level_spots(random, size, headroom=min(1, room.height - size[2]))
        scatter(room, pose, spots, theme, 7 * size[0])


def shelving(
    room: Room,
    theme: str = "books",
    pose: Pose | None = None,
    size: Size = (),
    material: Material | None = None,
) -> None:
    """A bookcase, or for the theme "work" an open rack; by a wall unless it has a `pose`."""
    scene, random, palette = room.scene, room.random, room.palette
    size = size or (
        random.uniform(0.6, 1.6),
        random.uniform(0.28, 0.42),
        random.choice([0.9, 1.2, 1.8, 1.8, 2.0, 2.1]),
    )
    pose = pose or room.by_wall(size, gap=0.02)
    if pose is None:
        return
    width, depth, height = size
    label = Label.BOOKSHELF if theme == "books" else Label.SHELVES
    material = material or (palette.metal() if theme == "work" else palette.board())
    levels = max(2, round(height / random.uniform(0.33, 0.45)))
    if theme == "work":
        _legs(scene, pose, (width + 0.08, depth + 0.08, height), material, label)
    else:
        back = width - 0.01, 0.01, height - 0.01
        scene.box(pose.at(0, depth / 2 - 0.005), back, material, label)
        for x in (-1, 1):
            scene.box(pose.at(x * (width / 2 - 0.01)), (0.02, depth, height), material, label)
    spacing, board = (height - 0.08) / levels, (width - 0.04, depth - 0.004, 0.022)
    for i in range(levels + 1):
        scene.box(pose.at(z=0.055 + i * spacing), board, material, label)
        if i < levels or room.height - height > 0.4:
            shelf, contents = pose.at(z=0.077 + i * spacing), theme if i < levels else "home"
            fill_shelf(room, shelf, width - 0.05, depth, spacing - 0.025, contents)


def wall_shelves(room: Room, theme: str = "books") -> None:
    scene, random, palette = room.scene, room.random, room.palette
    width = random.uniform(0.6, 1.6)
    levels = random.randint(1, 3)
    material = palette.board()
    if pose := room.by_wall((width, 0.25, 0.36 * levels), random.uniform(1.1, 1.5)):
        for i in range(levels):
            scene.box(pose.at(z=0.36 * i), (width, 0.25, 0.025), material, Label.SHELVES)
            fill_shelf(room, pose.at(z=0.36 * i + 0.025), width, 0.25, 0.32, theme)


def screen(scene: Scene, pose: Pose, width: float, stand: float = 0.1) -> None:
    """A monitor or television, on a stand unless `stand` is 0."""
    random, palette = scene.random, scene.palette
    height, lit = width * 0.58, random.chance(0.5)
    if stand:
        scene.box(pose, (width * 0.4, 0.18, 0.012), DARK, Label.TELEVISION)
        scene.box(pose.at(0, 0.03), (0.06, 0.025, stand + 0.1), DARK, Label.TELEVISION)
    scene.box(pose.at(z=stand), (width, 0.035, height), DARK, Label.TELEVISION)
    face = palette.picture(emission=random.uniform(0.8, 2.5)) if lit else _BLANK_SCREEN
    panel = width - 0.03, 0.002, height - 0.03
    scene.box(pose.at(0, -0.018, stand + 0.015), panel, face, Label.TELEVISION)


def seat(
    room: Room, pose: Pose, chair: Model, finish: Material | None, jitter: float = 1.0
) -> None:
    """A chair that may be pushed under a table, sometimes with someone on it."""
    scene, random = room.scene, room.random
    x, y, turn = (random.gauss(0, deviation) * jitter for deviation in (0.04, 0.08, 0.2))
    pose = pose.at(x, y, turn=turn)
    if room.contains(pose, 0.25) and random.chance(0.92):
        scene.put(chair, pose, finish)
        room.claim(pose, chair.size, force=True)
        if random.chance(0.05):
            scene.put(scene.pick("sitter"), pose.at(0, -0.15))


def workstation(
    room: Room,
    pose: Pose,
    size: Size,
    top: Material,
    support: Material,
    chair: Model,
    finish: Material | None,
) -> None:
    scene, random, palette = room.scene, room.random, room.palette
    width, depth, height = size
    table(scene, pose, size, top, support, Label.DESK)
    used: list[Footprint] = []
    if random.chance(0.75):
        for x in random.choice([[0.0], [0.0], [-0.28, 0.28]]):
            foot = pose.at(x, depth / 2 - 0.16, height, -x + random.gauss(0, 0.1))
            screen(scene, foot, random.uniform(0.46, 0.56))
            used.append((x, depth / 2 - 0.16, height, 0.2))
        keys = random.choice([DARK._replace(colour=(0.05, 0.05, 0.05)), palette.white()])
        keys = keys._replace(
            pattern=Pattern.TILES, cell_u=0.019, cell_v=0.019, gap=0.004, gap_shade=0.15
        )
        keyboard = pose.at(0, 0.17 - depth / 2, height, random.gauss(0, 0.08))
        scene.box(keyboard, (0.44, 0.135, 0.02), keys)
        scene.shape("cushion", pose.at(0.32, 0.17 - depth / 2, height), (0.06, 0.11, 0.035), DARK)
        scene.put(scene.pick("cable"), pose.at(0, 0.1, 0, random.uniform(0, 6)), DARK)
        used += [(-0.12, 0.17 - depth / 2, height, 0.1), (0.12, 0.17 - depth / 2, height, 0.1)]
        if random.chance(0.4):
            tower = random.choice([DARK, palette.white()])
            scene.box(pose.at(0.2 - width / 2, 0.05), (0.19, 0.44, 0.42), tower)
    scatter(room, pose, level_spots(random, size), "office", 14, used)
    seat(room, pose.at(0, -depth / 2 - 0.18, 0, pi), chair, finish, 1.8)


def desk(room: Room) -> None:
    scene, random, palette = room.scene, room.random, room.palette
    size = (random.uniform(1.1, 1.8), random.uniform(0.6, 0.8), random.uniform(0.72, 0.76))
    chair = scene.pick("office_chair office_chair chair")
    if random.chance(0.25):
        if found := place(room, "desk", theme="office", items=16):
            seat(room, found.pose.at(0, -found.depth / 2 - 0.2, 0, pi), chair, None, 1.8)
    elif pose := room.by_wall((*size[:2], 0.9), solid=False, gap=0.04):
        workstation(room, pose, size, palette.board(), palette.metal(), chair, None)


def dining_set(
    room: Room, theme: str = "kitchen", chair: Model | None = None, items: float = 14
) -> None:
    scene, random, palette = room.scene, room.random, room.palette
    chair = chair or scene.pick("chair")
    model = scene.pick_fitting("table", lambda w, d, h: h < 0.82) if random.chance(0.5) else None
    size = model.size if model else tuple(random.uniform(*bounds) for bounds in _TABLE_SIZES)
    width, depth, _ = size
    pose = room.anywhere((width + 0.2, depth + 0.7, 0.8), solid=False, square=0.85, tries=30)
    if pose is None:
        return
    if model:
        scene.put(model, pose)
        spots = [spot for spot in model.spots if spot.z > 0.6]
    else:
        top = GLASS if random.chance(0.05) else palette.board()
        table(scene, pose, size, top, random.choice([palette.metal(), palette.wood()]))
        spots = level_spots(random, size, count=80)
    scatter(room, pose, spots, theme, items)
    finish, across = scene.finish(chair), max(1, int(width / 0.62))
    for side in (0, pi):
        for i in range(across):
            x = (i + 0.5) * width / across - width / 2
            seat(room, pose.at(turn=side).at(x, depth / 2 + 0.1), chair, finish)


def bed(room: Room) -> Placed | None:
    """A made-up bed: base, headboard, mattress, duvet and pillows."""
    scene, random, palette = room.scene, room.random, room.palette
    width = random.choice([0.95, 1.4, 1.55, 1.8])
    top = random.uniform(0.48, 0.66)
    wood = random.choice([palette.board(), palette.fabric()])
    pose = room.by_wall((width + 0.1, 2.1, top + 0.1), gap=0.02, tries=30)
    if pose is None:
        return None
    scene.sights += [(room, pose)] * 2
    _legs(scene, pose, (width, 2.0, 0.15), wood, Label.BED)
    scene.box(pose.at(z=random.choice([0.02, 0.15])), (width - 0.04, 2.0, 0.16), wood, Label.BED)
    scene.box(pose.at(z=0.18), (width - 0.08, 1.96, top - 0.24), palette.white(), Label.BED)
    scene.box(pose.at(0, 1.02), (width + 0.06, 0.05, random.uniform(0.8, 1.35)), wood, Label.BED)
    duvet = width + 0.12, 1.75, 0.38
    scene.shape("duvet", pose.at(0, -0.2, top - 0.33), duvet, palette.fabric(), Label.BED)
    for y, linen in [(0.8, palette.fabric()), (0.62, palette.fabric())][: random.randint(1, 2)]:
        for x in [0] if width < 1 else [-width / 4, width / 4]:
            pillow = pose.at(x, y, top + 0.02, random.gauss(0, 0.1))
            size, lean = (random.uniform(0.5, 0.68), 0.45, 0.17), random.uniform(0.1, 0.9)
            scene.shape("cushion", pillow, size, linen, Label.PILLOW, pitch=lean)
    scatter(room, pose.at(0, -0.25), level_spots(random, (width - 0.1, 1.3, top)), "soft", 3)
    return Placed(pose, width + 0.1, 2.1, top)


def kitchen_run(room: Room, fronts: Material, worktop: Material, handle: Material) -> None:
    """A row of base units with a worktop, splashback and wall cupboards."""
    scene, random, palette = room.scene, room.random, room.palette
    for units in range(random.randint(4, 7), 1, -1):
        if pose := room.by_wall((units * 0.6, 0.62, 0.9), tries=6):
            break
    else:
        return
    scene.sights.append((room, pose))
    splashback = palette.tiles([0.075, 0.1, 0.15])
    special = ["sink", "hob", "appliance"] + [""] * 3
    for i in range(units):
        unit = pose.at((i + 0.5 - units / 2) * 0.6)
        kind = special.pop(random.randint(0, len(special) - 1)) if special else ""
        if kind == "sink":
            matching = fronts._replace(mapping=Mapping.RECOLOUR)
            scene.put(scene.pick("sink_unit"), unit, matching, label=Label.CABINET)
        else:
            scene.box(unit.at(0, 0.04), (0.6, 0.5, 0.1), DARK, Label.CABINET)
            front, drawers = (palette.metal(), 1) if kind else (fronts, random.choice([0, 0, 3, 4]))
            cupboard(scene, unit.at(0, 0.01, 0.1), (0.6, 0.58, 0.76), front, drawers, handle=handle)
            scene.box(unit.at(z=0.86), (0.6, 0.62, 0.04), worktop, Label.COUNTER)
        if kind == "hob":
            scene.box(unit.at(0, -0.285, 0.25), (0.46, 0.01, 0.28), DARK._replace(roughness=0.05))
            scene.box(unit.at(z=0.9), (0.56, 0.5, 0.006), palette.metal())
            for x, y in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
                scene.shape(
                    "cylinder", unit.at(0.14 * x, 0.12 * y, 0.906), (0.17, 0.17, 0.012), DARK
                )
        elif kind != "sink":
            scatter(room, unit, level_spots(random, (0.6, 0.58, 0.9), 0.61, 15), "kitchen", 6)
        if room.claim(unit.at(0, 0.14, 1.45), (0.6, 0.34, 0.75)):
            cupboard(scene, unit.at(0, 0.14, 1.45), (0.6, 0.34, 0.75), fronts, handle=handle)
            scene.box(unit.at(0, 0.305, 0.9), (0.6, 0.01, 0.55), splashback, Label.WALL)
            room.claim(unit.at(0, 0.28, 0.9), (0.6, 0.06, 0.55))


def lamp(room: Room, pose: Pose, height: float) -> None:
    """A shaded lamp on a thin stem, lit half of the time."""
    scene, random, palette = room.scene, room.random, room.palette
    width = min(0.2 + 0.15 * height, 0.42)
    stem = palette.metal()
    scene.shape("cylinder", pose, (width * 0.65, width * 0.65, 0.02), stem, Label.LAMP)
    scene.shape("cylinder", pose, (0.022, 0.022, height - width * 0.6), stem, Label.LAMP)
    lit = random.chance(0.5)
    shade = Material(_WARM, emission=random.uniform(3, 8)) if lit else palette.white()
    tall = width * 0.7
    scene.shape("shade", pose.at(z=height - tall), (width, width, tall), shade, Label.LAMP)
    if lit:
        bulb = pose.at(z=height - width * 0.3)
        room.lamps.append(Lamp(bulb, (0.07,) * 3, (0, 0, 0), _WARM, random.uniform(0.08, 0.3)))


def pole(room: Room) -> None:
    """A thin upright on a foot: a coat stand, sign, tripod or barrier post."""
    scene, random, palette = room.scene, room.random, room.palette
    height = random.uniform(0.7, 1.9)
    material = random.choice([palette.metal(), palette.plastic()])
    if pose := room.anywhere((0.35, 0.35, height)):
        bore = random.uniform(0.012, 0.05)
        scene.shape("cylinder", pose, (bore, bore, height), material)
        if random.chance(0.6):
            scene.shape("cylinder", pose, (0.3, 0.3, 0.02), material)
        else:
            for leg in range(3):
                foot = pose.at(turn=leg * 2.094).at(0, 0.25)
                scene.box(foot, (0.015, 0.015, 0.5), material, pitch=0.52)
        if random.chance(0.3):
            scene.box(pose.at(0, -0.03, height - 0.3), (0.3, 0.01, 0.4), palette.picture())
