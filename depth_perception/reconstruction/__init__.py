"""Scenes from a moving camera, and objects from three photographs."""
