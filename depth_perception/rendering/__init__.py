"""Synthetic data.

`generator` path-traces furnished scenes in colour, from `assets/`, `procedural/` and `tracer/`.
`scene` and `casting` give the exact depth of given solids and meshes, `rooms` the close-ups that
denoisers learn from, `studio` pictures of one object, and `sensor_noise` what sensors do to depth.
"""
