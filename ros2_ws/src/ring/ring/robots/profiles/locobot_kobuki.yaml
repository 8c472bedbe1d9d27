# A stock Interbotix LoCoBot on a Kobuki base.
extends: locobot
body: {height_m: 0.66}
base:
  velocity_topic: locobot/commands/velocity
  odometry_topic: locobot/odom
  frame: locobot/base_footprint
  reverse_advice: ""
  contacts: {kind: kobuki, topic: locobot/events}
  gyro: null  # the odometry's heading is the gyro's already
drive:
  acceleration_m_s2: 0.5
cameras:
  - topic: [locobot/camera/camera/color/image_raw, locobot/camera/color/image_raw]
    height_m: 0.52  # 0.50 m, or 0.56 m with the wx250s arm
    pitch_down_deg: 0
    vertical_fov_deg: 42
