# A LoCoBot on a Kobuki base with the RING paper's raised mast. The simulated locobot_kobuki has this body.
extends: locobot_kobuki
body: {height_m: 0.89}
cameras:
  - topic: [locobot/camera/camera/color/image_raw, locobot/camera/color/image_raw]
    height_m: 0.87
    pitch_down_deg: 0
    vertical_fov_deg: 42
