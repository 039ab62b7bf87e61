"""The fabric of a building: floors, walls, doorways, windows, stairs and lighting."""

from collections.abc import Sequence
from math import atan2, ceil, hypot, pi
from typing import NamedTuple

from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.procedural.furnishing import grid
from depth_perception.rendering.procedural.materials import GLASS, Material
from depth_perception.rendering.procedural.scene import (
    Bounds,
    Lamp,
    Opening,
    Pose,
    Room,
    Scene,
    Size,
)
from depth_perception.rendering.tracer.records import Mapping, Pattern

HALF_WALL_M = 0.06
"""Each of two neighbouring rooms builds its own half of the wall between them."""
_OUTER_WALL_M = 0.24
_DOOR_WIDTHS_M, _DOOR_HEIGHT_M = (0.76, 0.92), 2.04
_LOFTY_M = 4.5
_HANDRAIL_M, _TREAD_M = 0.92, 0.035
_FLOORS = {
    "kitchen": "tiles tiles planks vinyl",
    "bathroom": "tiles",
    "bedroom": "planks planks carpet",
    "living": "planks planks planks carpet tiles",
    "dining": "planks planks tiles",
    "warehouse": "concrete concrete vinyl",
    "workshop": "concrete vinyl tiles",
}
_PUBLIC_FLOORS = "carpet carpet vinyl vinyl tiles tiles planks concrete"
_NIGHT = Material((0.01, 0.01, 0.015), roughness=0.02, specular=0.1)
_GLARE = Material((0.9, 0.95, 1), emission=9)


class _Band(NamedTuple):
    """Skirting, panelling or tiles along the foot of the walls."""

    height: float
    depth: float
    material: Material


def surround(
    scene: Scene,
    pose: Pose,
    size: Size,
    material: Material,
    label: Label,
    bar: float = 0.07,
    has_sill: bool = False,
) -> None:
    """Bars up both sides and across the top of an opening."""
    width, depth, height = size
    for side in (-1, 1):
        scene.box(pose.at(side * (width + bar) / 2), (bar, depth, height), material, label)
    for z in (height, -bar) if has_sill else (height,):
        scene.box(pose.at(z=z), (width + 2 * bar, depth, bar), material, label)


def closed_door(room: Room, trim: Material, leaf: Material) -> None:
    width = room.random.uniform(*_DOOR_WIDTHS_M)
    if pose := room.by_wall((width + 0.16, 0.6, 2.12), solid=False):
        surround(room.scene, pose.at(0, 0.28), (width, 0.05, _DOOR_HEIGHT_M), trim, Label.DOOR)
        _door_leaf(room.scene, pose.at(0, 0.295), width, leaf)


def connect(a: Room, b: Room, trim: Material, leaf: Material, door_chance: float) -> None:
    """Note any wall that two rooms share, and perhaps open a doorway in it."""
    scene, random = a.scene, a.random
    for side, wall in enumerate(a.walls):
        opposite = (side + 2) % 4
        facing = b.walls[opposite]
        # Where b's wall starts, along a's wall and into it.
        end, apart, *_ = Pose(0, 0, 0, -wall.yaw).at(facing.x - wall.x, facing.y - wall.y)
        low, high = max(0, end - b.lengths[opposite]), min(a.lengths[side], end)
        if abs(apart - 2 * HALF_WALL_M) > 0.01 or high < low - 0.3:
            continue
        a.shared_sides.add(side)
        b.shared_sides.add(opposite)
        if high - low < 1.25 or not random.chance(door_chance):
            continue
        is_wide = high - low > 2.6 and random.chance(0.3) and "bathroom" not in (a.kind, b.kind)
        if is_wide:
            width, height = (
                random.uniform(1.3, min(high - low - 0.4, 3)),
                random.uniform(2.05, 2.25),
            )
        else:
            width, height = random.uniform(*_DOOR_WIDTHS_M), _DOOR_HEIGHT_M
        x = random.uniform(low + width / 2 + 0.12, high - width / 2 - 0.12)
        pose = wall.at(x, HALF_WALL_M)
        for room, own_side, centre in ((a, side, x), (b, opposite, end - x)):
            room.openings[own_side].append(
                Opening(centre - width / 2, centre + width / 2, 0, height)
            )
            room.claim(pose, (width + 0.15, 1.7, height + 0.1), solid=False, force=True)
            scene.sights.append((room, pose.at(z=1)))
        if not is_wide or random.chance(0.5):
            lining = width - 0.02, 2 * HALF_WALL_M + 0.03, height - 0.01
            surround(scene, pose, lining, trim, Label.DOOR)
        if not is_wide and random.chance(0.7):
            hinge = pose.at(-width / 2, HALF_WALL_M + 0.02, turn=random.uniform(0.5, 1.65))
            _door_leaf(scene, hinge.at(width / 2), width, leaf)
            b.claim(hinge.at(width / 2), (width, 0.05, height), solid=False, force=True)


def window(room: Room, side: int, trim: Material, is_day: bool) -> None:
    scene, random, length = room.scene, room.random, room.lengths[side]
    width = min(random.uniform(0.7, 2.4), length - 0.7)
    sills = [0.12, 0.6, 0.85, 0.95, 1.0, 1.1]
    sill = random.choice(sills) if room.height < _LOFTY_M else random.uniform(1, 2.5)
    lintel = random.uniform(2.0, 2.3) if sill < 0.9 else sill + random.uniform(1.0, 1.4)
    height = min(lintel, room.height - 0.2) - sill
    x = random.uniform(0.35 + width / 2, length - 0.35 - width / 2)
    pose = room.walls[side].at(x, 0, sill)
    if width < 0.5 or not room.claim(pose.at(0, -0.05), (width + 0.3, 0.1, height), solid=False):
        return
    room.openings[side].append(Opening(x - width / 2, x + width / 2, sill, sill + height))
    recess, panes = random.uniform(0.06, 0.18), max(1, round(width / random.uniform(0.45, 1.0)))
    view = _NIGHT
    if is_day:
        view = room.palette.picture(mapping=Mapping.VIEW, emission=random.uniform(2, 14))
    if not random.chance(0.8) and is_day:
        view = _GLARE
    scene.box(pose.at(0, recess + 0.02), (width, 0.01, height), view, Label.WINDOW)
    sash = width - 0.1, 0.05, height - 0.1
    surround(scene, pose.at(0, recess, 0.05), sash, trim, Label.WINDOW, bar=0.05, has_sill=True)
    scene.box(pose.at(0, 0.03, -0.025), (width + 0.1, 0.16, 0.03), trim, Label.WINDOW)
    for pane in range(1, panes):
        mullion = pose.at(pane * width / panes - width / 2, recess)
        scene.box(mullion, (0.05, 0.045, height), trim, Label.WINDOW)
    rows = random.choice([1, 1, 2, 3])
    for row in range(1, rows):
        scene.box(pose.at(0, recess, row * height / rows), (width, 0.03, 0.03), trim, Label.WINDOW)
    if (dressing := random.random()) < 0.3:
        _blinds(scene, pose, width, height)
    elif dressing < 0.7 and room.kind in ("bedroom", "living", "dining", "office"):
        _curtains(scene, pose, width, height, sill)
    if is_day:
        pane_bounds, inward = (
            Bounds.around(pose, (width, 0, height)),
            Pose(0, 0, 0, pose.yaw).at(0, -1),
        )
        spread = [0.45 * (pane_bounds[axis + 3] - pane_bounds[axis]) for axis in range(3)]
        tint, share = (
            (random.uniform(0.8, 1), 0.97, random.uniform(0.95, 1.2)),
            random.uniform(0.5, 2),
        )
        centre = pose.at(0, -0.17, height / 2)
        room.lamps.append(Lamp(centre, spread, (inward.x, inward.y, -0.25), tint, share))


def enclose(room: Room, trim: Material, paint: Material) -> None:
    """Build the floor, the ceiling, and the walls around the room's openings."""
    scene, random, palette = room.scene, room.random, room.palette
    _floor_and_ceiling(room)
    bands = []
    if random.chance(0.88):
        height = random.uniform(0.06, 0.14)
        bands.append(_Band(height, 0.015, random.choice([trim] * 3 + [Material(palette.muted())])))
    if room.kind == "bathroom":
        height = random.choice([1.2, 1.5, room.height])
        bands = [_Band(height, 0.008, palette.tiles([0.1, 0.15, 0.2, 0.3]))]
    elif random.chance(0.15):
        height = random.uniform(0.85, 1.2)
        bands.append(_Band(height, 0.008, random.choice([palette.wall(), palette.board()])))
    has_cornice = random.chance(0.25)
    for side, (wall, length) in enumerate(zip(room.walls, room.lengths, strict=True)):
        _wall(room, side, palette.wall() if random.chance(0.12) else paint, bands)
        if has_cornice:
            cornice = wall.at(length / 2, -0.025, room.height - 0.08)
            scene.box(cornice, (length, 0.05, 0.08), trim, Label.WALL)
    if random.chance(0.35) and room.area > 9:
        width, depth = random.uniform(0.3, 1.3), random.uniform(0.15, 0.5)
        if chimney := room.by_wall((width, depth, room.height)):
            scene.box(chimney, (width, depth, room.height), paint, Label.WALL)
            for band in bands:
                size = width + 2 * band.depth, depth + 2 * band.depth, band.height
                scene.box(chimney, size, band.material, Label.WALL)


def pillars(room: Room) -> None:
    scene, random = room.scene, room.random
    size = (side := random.uniform(0.3, 0.6)), side, room.height
    material = random.choice([room.palette.wall(), room.palette.plastic()])
    is_round = random.chance(0.4)
    for pose in grid(room, random.uniform(4, 7), random.uniform(4, 7), 0):
        if not room.claim(pose, size):
            continue
        if is_round:
            scene.shape("cylinder", pose, size, material, Label.STRUCTURE)
        else:
            scene.box(pose, size, material, Label.STRUCTURE)


def partition(room: Room, material: Material) -> None:
    """A free-standing wall at any angle, so that not every room is a plain box."""
    size = room.random.uniform(1, 3), 0.12, room.random.choice([1.1, room.height, room.height])
    if pose := room.anywhere(size, square=0.3):
        room.scene.box(pose, size, material, Label.WALL)


def illuminate(room: Room) -> None:
    """Add ceiling lights, then scale all the room's lights to a common level."""
    _ceiling_lights(room)
    surface = 2 * room.area + 2 * (room.width + room.depth) * room.height
    flux = surface * room.random.uniform(0.5, 1.2) / sum(lamp.share for lamp in room.lamps)
    for lamp in room.lamps:
        intensity = flux * lamp.share / (1.2 * pi if any(lamp.normal) else 4 * pi)
        power = [channel * intensity for channel in lamp.colour]
        reach = room.x0, room.y0, room.x1, room.y1
        room.scene.lights.append((*lamp.centre[:3], *lamp.spread, *lamp.normal, *power, *reach))


def railing(scene: Scene, pose: Pose, length: float, rise: float, material: Material) -> None:
    """A handrail from `pose` along +y that climbs by `rise`."""
    rail, slope = (0.045, 0.045, hypot(length, rise)), -atan2(length, rise)
    scene.box(pose.at(z=_HANDRAIL_M), rail, material, Label.STRUCTURE, pitch=slope)
    if rise == 0 and scene.random.chance(0.2):
        scene.box(pose.at(0, length / 2), (0.012, length, 0.9), GLASS, Label.STRUCTURE)
        return
    count = ceil(length / scene.random.choice([0.12, 0.14, 0.28, 0.9]))
    for index in range(count + 1):
        baluster = pose.at(0, index * length / count, index * rise / count)
        scene.box(baluster, (0.02, 0.02, _HANDRAIL_M), material, Label.STRUCTURE)


def flight(
    scene: Scene, pose: Pose, width: float, steps: int, rise: float, going: float, tread: Material
) -> None:
    """Steps that climb from `pose` along +y, each `rise` high and `going` deep."""
    random, palette = scene.random, scene.palette
    riser, is_floating = random.choice([tread, tread, palette.white()]), random.chance(0.15)
    board = width + 0.01, going + 0.024, _TREAD_M
    for index in range(steps):
        step, underside = pose.at(0, (index + 0.5) * going), (index + 1) * rise - _TREAD_M
        scene.box(step.at(0, -0.012, underside), board, tread, Label.STRUCTURE)
        if not is_floating:
            scene.box(step, (width, going, underside), riser, Label.STRUCTURE)
    for side in (1, -1)[: random.randint(1, 2)]:
        start = pose.at(side * (width / 2 - 0.04), 0.1, rise)
        material = random.choice([palette.metal(), tread])
        railing(scene, start, (steps - 1) * going, (steps - 1) * rise, material)


def _door_leaf(scene: Scene, pose: Pose, width: float, material: Material) -> None:
    scene.box(pose.at(z=0.008), (width - 0.008, 0.04, _DOOR_HEIGHT_M - 0.012), material, Label.DOOR)
    is_panelled = material.roughness > 0.42
    for x in (-0.21, 0.21) if is_panelled else ():
        for z, tall in ((0.2, 0.6), (0.98, 0.86)):
            scene.box(pose.at(x * width, 0, z), (width * 0.3, 0.056, tall), material, Label.DOOR)
    handle = scene.palette.metal()
    scene.box(pose.at(width / 2 - 0.07, 0, 0.93), (0.04, 0.052, 0.18), handle, Label.DOOR)
    for y in (-0.055, 0.055):
        scene.box(pose.at(width / 2 - 0.12, y, 1.03), (0.13, 0.018, 0.018), handle, Label.DOOR)


def _blinds(scene: Scene, pose: Pose, width: float, height: float) -> None:
    random, palette = scene.random, scene.palette
    material = random.choice([palette.white(), palette.white(), palette.wood()])
    tilt, gap = random.uniform(0.3, 1.3), random.choice([0.03, 0.05])
    for index in range(int(height * random.uniform(0.3, 1) / gap)):
        slat = pose.at(0, 0.02, height - (index + 0.5) * gap)
        scene.box(slat, (width - 0.02, gap, 0.002), material, Label.BLINDS, pitch=tilt)


def _curtains(scene: Scene, pose: Pose, width: float, height: float, sill: float) -> None:
    random, palette = scene.random, scene.palette
    cloth, hem = palette.fabric(), random.choice([0.03, max(0.03, sill - 0.15)])
    rod = pose.at(0, -0.1, height + 0.1)
    scene.box(rod, (width + 0.5, 0.025, 0.025), palette.metal(), Label.CURTAIN)
    for side in (-1, 1):
        span = random.uniform(0.3, 0.3 + width * 0.35)
        foot = pose.at(side * (width / 2 + 0.2 - span / 2), -0.1, hem - sill)
        scene.shape("curtain", foot, (span, 0.09, sill + height + 0.1 - hem), cloth, Label.CURTAIN)


def _floor_and_ceiling(room: Room) -> None:
    """With any beams and pipes."""
    scene, random, palette = room.scene, room.random, room.palette
    slab, ceiling = (
        (room.width + 2 * HALF_WALL_M, room.depth + 2 * HALF_WALL_M, 0.2),
        Material(palette.pale()),
    )
    if room.kind not in _FLOORS and random.chance(0.6):
        length, joints = random.choice([0.6, 1.2]), random.uniform(0.5, 0.8)
        ceiling = ceiling._replace(
            pattern=Pattern.TILES,
            cell_u=length,
            cell_v=0.6,
            gap=0.024,
            gap_shade=joints,
            roughness=0.9,
        )
    floor = palette.floor(_FLOORS.get(room.kind, _PUBLIC_FLOORS))
    scene.box(room.centre.at(z=-0.2), slab, floor, Label.FLOOR)
    scene.box(room.centre.at(z=room.height), slab, ceiling, Label.CEILING)
    underside = 0.94 * room.height
    if random.chance(0.12) or (room.height > _LOFTY_M and room.kind != "stairs"):
        material = random.choice([ceiling, palette.wood(), palette.metal()])
        bays = int(room.width / random.uniform(0.3, 0.9) / room.height) + 2
        for index in range(1, bays):
            beam = room.centre.at((index / bays - 0.5) * room.width, 0, underside)
            scene.box(beam, (0.14, room.depth, room.height - underside), material, Label.CEILING)
    is_plain = room.kind not in ("bedroom", "living", "dining", "bathroom")
    if is_plain and room.height > 2.8 and random.chance(0.3):
        for _ in range(random.randint(1, 4)):
            pipe = (bore := random.uniform(0.04, 0.4)), bore, room.width
            start = Pose(room.x0, random.uniform(room.y0, room.y1), room.z + underside - 0.1)
            scene.shape("cylinder", start, pipe, palette.metal(), Label.STRUCTURE, roll=pi / 2)


def _wall(room: Room, side: int, material: Material, bands: Sequence[_Band]) -> None:
    scene, wall, length = room.scene, room.walls[side], room.lengths[side]
    thickness = HALF_WALL_M if side in room.shared_sides else _OUTER_WALL_M
    pieces: list[tuple[float, float, float, float]] = []
    start = -HALF_WALL_M
    for left, right, bottom, top in sorted(room.openings[side]):
        pieces += [
            (start, left, 0, room.height),
            (left, right, 0, bottom),
            (left, right, top, room.height),
        ]
        start = right
    for left, right, bottom, top in [*pieces, (start, length + HALF_WALL_M, 0, room.height)]:
        pose = wall.at((left + right) / 2, thickness / 2, bottom)
        scene.box(pose, (right - left, thickness, top - bottom), material, Label.WALL)
        left, right = max(left, 0), min(right, length)
        for band in bands:
            pose = wall.at((left + right) / 2, -band.depth / 2, bottom)
            size = right - left, band.depth, min(top, band.height) - bottom
            scene.box(pose, size, band.material, Label.WALL)


def _ceiling_lights(room: Room) -> None:
    """A grid of panels, pendants or domes, which are on unless the windows will do."""
    scene, random, palette = room.scene, room.random, room.palette
    warmth = random.uniform(-0.1, 0.5)
    colour = 1, 1 - 0.35 * warmth, 1 - 0.9 * warmth
    is_on = random.chance(0.7) or room.area > 30 or sum(lamp.share for lamp in room.lamps) < 0.5
    spacing = max(
        random.uniform(2.4, 3.6), (room.area / 14) ** 0.5, max(room.width, room.depth) / 9
    )
    columns, rows = max(1, round(room.width / spacing)), max(1, round(room.depth / spacing))
    panel = None
    if room.kind not in _FLOORS or room.area > 45:
        panel = random.choice([(0.6, 0.6), (1.2, 0.6), (1.2, 0.15), (0.3, 1.2)])
    shining = Material(colour, emission=random.uniform(15, 50)) if is_on else palette.white()
    pendant = scene.pick("pendant") if random.chance(0.4) else None
    drop = 0.06 * room.height + 0.02 if room.height > _LOFTY_M else 0
    share = random.uniform(0.6, 2) / (columns * rows)
    for column in range(columns):
        for row in range(rows):
            x, y = (
                ((column + 0.5) / columns - 0.5) * room.width,
                ((row + 0.5) / rows - 0.5) * room.depth,
            )
            top = room.centre.at(x, y, room.height - drop)
            if panel:
                housing = panel[0] + 0.04, panel[1] + 0.04, 0.035 + drop * 0.1
                scene.box(top.at(z=-0.035), housing, palette.white(), Label.LAMP)
                scene.box(top.at(z=-0.04), (*panel, 0.006), shining, Label.LAMP)
                spread = panel[0] / 2, panel[1] / 2, 0
                lamp = Lamp(top.at(z=-0.25), spread, (0, 0, -1), colour, share)
            elif pendant:
                scene.put(pendant, foot := top.at(z=-pendant.size[2]))
                lamp = Lamp(foot.at(z=-0.12), (0.1, 0.1, 0.05), (0, 0, 0), colour, share)
            else:
                scene.shape("dome", top.at(z=-0.1), (0.34, 0.34, 0.1), shining, Label.LAMP)
                lamp = Lamp(top.at(z=-0.4), (0.15, 0.15, 0.05), (0, 0, 0), colour, share)
            if is_on:
                room.lamps.append(lamp)
