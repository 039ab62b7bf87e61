"""Making the assets folder from public models and textures."""
