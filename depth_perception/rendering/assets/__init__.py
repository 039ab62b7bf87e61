"""The models and textures that scenes are furnished with."""
