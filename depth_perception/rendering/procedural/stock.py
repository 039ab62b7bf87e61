"""Cartons, pallets and warehouse racking."""

from math import pi

from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.procedural.materials import Material
from depth_perception.rendering.procedural.scene import Pose, Room, Scene, Size

BAY_M, LEVEL_M = 2.8, 1.5
PALLET_WIDTH_M, PALLET_DEPTH_M = 1.2, 0.8
_TAPE = Material((0.4, 0.27, 0.12), roughness=0.2)


def carton_stack(room: Room) -> None:
    random, palette = room.random, room.palette
    size = [random.uniform(0.3, 0.65), random.uniform(0.25, 0.45), random.uniform(0.2, 0.45)]
    space = *size[:2], 1.0
    pose = room.by_wall(space, gap=0.05) if random.chance(0.7) else room.anywhere(space)
    if pose is None:
        return
    for _ in range(random.randint(1, 3)):
        _carton(room.scene, pose, size, random.choice([palette.cardboard(), palette.package()]))
        pose = pose.at(0, 0, size[2], random.gauss(0, 0.15))
        size = [side * random.uniform(0.75, 1) for side in size]


def pallet(scene: Scene, pose: Pose, headroom: float) -> None:
    """Usually loaded."""
    random, palette = scene.random, scene.palette
    wood = Material(palette.colour((0.3, 0.5), (0.55, 0.8), warm=1))
    for y in (-0.35, 0, 0.35):
        scene.box(pose.at(0, y), (PALLET_WIDTH_M, 0.1, 0.12), wood, Label.FURNITURE)
    for x in (-0.53, -0.27, 0, 0.27, 0.53):
        scene.box(pose.at(x, 0, 0.12), (0.14, PALLET_DEPTH_M, 0.024), wood, Label.FURNITURE)
    columns, rows, height = random.randint(1, 3), random.randint(1, 2), random.uniform(0.3, 0.55)
    material = random.choice([palette.cardboard()] * 4 + [palette.package(), palette.plastic()])
    size = (PALLET_WIDTH_M - 0.03) / columns, (PALLET_DEPTH_M - 0.03) / rows, height - 0.004
    for column in range(columns):
        for row in range(rows):
            x = ((column + 0.5) / columns - 0.5) * PALLET_WIDTH_M
            y = ((row + 0.5) / rows - 0.5) * PALLET_DEPTH_M
            for layer in range(int((headroom - 0.15) / height) - random.choice([0, 0, 0, 1, 2])):
                place = pose.at(x, y, 0.144 + layer * height, random.gauss(0, 0.025))
                _carton(scene, place, size, material)


def pallet_rack(scene: Scene, pose: Pose, levels: int, upright: Material, beam: Material) -> None:
    """One bay."""
    for y in (-0.5, 0.5):
        for x in (-1.36, 1.36):
            scene.box(pose.at(x, y), (0.08, 0.07, levels * LEVEL_M), upright, Label.SHELVES)
        for level in range(1, levels):
            place = pose.at(0, y * 0.75, level * LEVEL_M - 0.11)
            scene.box(place, (BAY_M - 0.1, 0.25, 0.11), beam, Label.SHELVES)
    for level in range(levels):
        brace = pose.at(-1.36, 0.5, level * LEVEL_M + 0.2)
        scene.box(brace, (0.03, 0.03, 1.42), upright, Label.SHELVES, pitch=pi / 4)
        for x in (-0.66, 0.66):
            if scene.random.chance(0.8):
                pallet(scene, pose.at(x, 0, level * LEVEL_M), scene.random.uniform(0.7, 1.35))


def _carton(scene: Scene, pose: Pose, size: Size, material: Material) -> None:
    width, depth, height = size
    scene.box(pose, size, material, Label.BOX)
    if scene.random.chance(0.5):
        tape, sticker = (0.05, depth + 0.002, height * 0.3 + 0.001), (0.1, depth + 0.002, 0.07)
        scene.box(pose.at(z=height * 0.7), tape, _TAPE, Label.BOX)
        scene.box(pose.at(width * 0.28, 0, height * 0.3), sticker, scene.palette.paper(), Label.BOX)
