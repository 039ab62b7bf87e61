"""Make training pictures of furnished scenes, with exact depth, and the assets that they use."""

from depth_perception.cli.render import assets, scenes

COMMANDS = (scenes, assets)
