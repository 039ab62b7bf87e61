# The settings most robots change. docs/reference.md lists all; launch arguments override these.
/**:
  ros__parameters:
    # stereo,complete also fills large holes, and gives the objects' classes.
    backend: stereo
    max_pair_gap: 0.005
    # With neither of these, the camera's pose is fitted to the floor in view.
    base_frame: ""
    camera_height: 0.0
    cloud:
      decimation: 2
      max_range: 10.0
