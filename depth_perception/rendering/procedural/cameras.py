"""Proposing places for a camera, and judging them from small previews."""

from enum import Enum, auto
from math import atan2, cos, degrees, pi, radians, sin, tan
from typing import NamedTuple

import numpy as np

from depth_perception.geometry.poses import mounted_pose, rotation_pose
from depth_perception.rendering.assets.labels import Label
from depth_perception.rendering.procedural.scene import Pose, Room, Scene
from depth_perception.rendering.tracer.renderer import Preview
from depth_perception.utils.arrays import Floats

_ROBOT_HEIGHTS_M, _ROBOT_SHARE = (0.08, 0.6), 0.43
_CLOSE_UP_SHARE, _PLAIN_WALL_SHARE = 0.2, 0.022
_PITCHES_DEG = (-15, 45)
_CLEARANCE_M, _PLACING_TRIES = 0.1, 40


class Shot(Enum):
    ORDINARY = auto()
    CLOSE_UP = auto()
    PLAIN_WALL = auto()


class Mount(NamedTuple):
    """As `mounted_pose` takes it: metres above the room's floor, and pitch positive downwards."""

    height: float
    pitch_deg: float
    roll_deg: float


class Viewpoint(NamedTuple):
    shot: Shot
    pose: Pose
    """Its yaw is that of the optical axis."""
    mount: Mount
    focal: float
    """In lengths of the picture's longer side."""
    is_clear: bool

    def world_from_camera(self) -> Floats:
        tilted = mounted_pose(0.0, self.mount.pitch_deg, self.mount.roll_deg)
        matrix = rotation_pose([0.0, 0.0, self.pose.yaw]) @ tilted
        matrix[:3, 3] = self.pose[:3]
        return matrix


def propose(scene: Scene, count: int) -> list[Viewpoint]:
    """Candidates for one picture. They share shot, height and lens, so choosing skews none of those."""
    random, shot = scene.random, Shot.ORDINARY
    if (draw := random.random()) < _CLOSE_UP_SHARE and scene.close_ups:
        shot = Shot.CLOSE_UP
    elif draw > 1 - _PLAIN_WALL_SHARE and not scene.is_outdoors:
        shot = Shot.PLAIN_WALL
    if random.chance(_ROBOT_SHARE):
        height = random.uniform(*_ROBOT_HEIGHTS_M)
    else:
        height = random.uniform(0.6, 2.0) if random.chance(0.5) else random.uniform(1.0, 1.7)
    fov_deg = random.uniform(55, 90) if random.chance(0.7) else random.uniform(35, 120)
    focal, candidates = 0.5 / tan(radians(fov_deg) / 2), []
    (room,) = random.choices(scene.rooms, [room.appeal for room in scene.rooms])
    for _ in range(count):
        for _ in range(_PLACING_TRIES):
            if shot is Shot.CLOSE_UP:
                room, pose, pitch_deg = _close_up(scene)
            else:
                pose, pitch_deg = (_ordinary if shot is Shot.ORDINARY else _plain_wall)(
                    room, height
                )
            if is_clear := room.is_clear(pose, _CLEARANCE_M):
                break
        mount = Mount(
            pose.z - room.z, pitch_deg, random.gauss(0, 5 if shot is Shot.CLOSE_UP else 2)
        )
        candidates.append(Viewpoint(shot, pose, mount, focal, is_clear))
    return candidates


def merit(viewpoint: Viewpoint, preview: Preview, is_outdoors: bool) -> float:
    """How much one view's preview shows; 0 if it is blocked, dark, bare or leaks to the sky."""
    depth, normals, instances, labels, lamplight = preview
    shot, sky, is_upright = viewpoint.shot, np.mean(instances < 0), labels != Label.FLOOR
    blocked = np.mean((depth < (0.5 if shot is Shot.ORDINARY else 0.18)) & is_upright)
    is_touching = np.mean((depth < 0.12) & is_upright) >= 0.01
    is_lit = sky < 0.65 if is_outdoors else sky == 0 and np.mean(lamplight > 0.02) > 0.2
    if not viewpoint.is_clear or is_touching or blocked >= 0.4 or not is_lit:
        return 0.0
    probes = np.s_[2::7, 3::8]
    is_parallel = normals.reshape(-1, 3) @ normals[probes].reshape(-1, 3).T > 0.98
    flatness = (is_parallel & (labels.reshape(-1, 1) == labels[probes].ravel())).mean(0).max()
    if shot is Shot.PLAIN_WALL:
        return float(0.1 + flatness**4)
    if flatness >= (0.92 if shot is Shot.CLOSE_UP else 0.85):
        return 0.0
    variety = sum(np.mean(instances != np.roll(instances, 1, axis)) for axis in (0, 1))
    return float(0.15 + min(variety, 0.5) - 0.3 * blocked)


def _ordinary(room: Room, height: float) -> tuple[Pose, float]:
    scene, random = room.scene, room.random
    # Below 1, cameras crowd towards the walls and see across the room.
    spread = 0.5 if random.chance(0.6) else 1
    x = room.x0 + 0.15 + (room.width - 0.3) * random.betavariate(spread, spread)
    y = room.y0 + 0.15 + (room.depth - 0.3) * random.betavariate(spread, spread)
    sights, draw = [pose for owner, pose in scene.sights if owner is room], random.random()
    if scene.is_outdoors and sights and draw < 0.5:
        target = random.choice(sights)
        x, y = target.x + random.gauss(0, 4), target.y + random.gauss(0, 3)
    elif sights and draw < (0.8 if scene.rooms[0].kind == "stairs" else 0.4):
        target = random.choice(sights)
    else:
        across, along = (random.uniform(-0.4, 0.4) * side for side in (room.width, room.depth))
        target = room.centre.at(across, along)
    if draw < 0.88:
        yaw = atan2(target.y - y, target.x - x) + random.gauss(0, 0.25)
    else:
        yaw = random.uniform(0, 2 * pi)
    if random.chance(0.25):
        pitch_deg = random.uniform(*_PITCHES_DEG)
    else:
        pitch_deg = random.gauss(2, 6) if height < _ROBOT_HEIGHTS_M[1] else random.gauss(13, 10)
    if target.z < room.z:
        pitch_deg = random.uniform(10, 45)
    return Pose(x, y, room.z + height, yaw), min(max(pitch_deg, _PITCHES_DEG[0]), _PITCHES_DEG[1])


def _close_up(scene: Scene) -> tuple[Room, Pose, float]:
    random = scene.random
    raised = [(room, pose) for room, pose in scene.close_ups if pose.z > room.z + 0.2]
    room, target = random.choice(raised if raised and random.chance(0.5) else scene.close_ups)
    distance = random.uniform(0.25, 1.2)
    pitch = radians(random.uniform(20, 85 if random.chance(0.6) else 55))
    yaw, reach = random.uniform(0, 2 * pi), distance * cos(pitch)
    x = target.x - reach * cos(yaw) + random.gauss(0, 0.05)
    y = target.y - reach * sin(yaw) + random.gauss(0, 0.05)
    return room, Pose(x, y, target.z + 0.03 + distance * sin(pitch), yaw), degrees(pitch)


def _plain_wall(room: Room, height: float) -> tuple[Pose, float]:
    random = room.random
    side = random.choice(room.sides)
    along, away = random.uniform(0, room.lengths[side]), random.uniform(0.25, 1.1)
    pose = room.walls[side].at(along, -away, height, pi / 2 + random.gauss(0, 0.35))
    return pose, random.uniform(-8, 12)
