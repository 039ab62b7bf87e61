"""Networks that give an object's shape from three views. Inputs lead with a batch and a view axis."""
