"""Build a 3D model: of a scene from a moving camera, or of an object from three photographs."""

from depth_perception.cli import reconstruct_data, reconstruct_object, reconstruct_scene

COMMANDS = (reconstruct_scene, reconstruct_object, reconstruct_data)
