/**:
  ros__parameters:
    anchor:
      enabled: true
      smoothing: 0.3
      timeout: 5.0
    autostart: true
    backend: ''
    base_frame: ''
    base_height: 0.0
    calibration: ''
    camera_height: 0.0
    camera_pitch_deg: auto
    camera_roll_deg: 0.0
    cloud:
      decimation: 2
      max_range: 10.0
      min_range: 0.1
    corridor:
      length: 1.5
      max_unknown: 0.25
      width: 0.6
    depth_encoding: 32FC1
    depth_scale: 0.0
    depth_to_color: ''
    device: auto
    frozen_after: 2.0
    hfov_deg: 0.0
    image_transport: raw
    input_timeout: 1.0
    max_stamp_gap: 0.02
    objects:
      detector: facebook/detr-resnet-50
      min_score: 0.7
      source: labels
    obstacles:
      beam_deg: 0.5
      drop_depth: 0.08
      max_height: 1.8
      max_range: 4.0
      min_height: 0.03
      min_range: 0.1
      voxel_size: 0.05
    optical_frame: ''
    preview:
      far: 8.0
      near: 0.3
    rectified: auto
    robot:
      boxes: ''
      mask: ''
    runtime: auto
    stale_after: 0.5
    steady: true
    threads: 0
    weights: ''
