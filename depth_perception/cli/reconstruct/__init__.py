"""Build a 3D model: of a scene from a moving camera, or of an object from three photographs."""

from depth_perception.cli.reconstruct import data, object, scene

COMMANDS = (scene, object, data)
