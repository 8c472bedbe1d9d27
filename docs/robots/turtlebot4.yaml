# A TurtleBot 4 Standard on Jazzy. Lengths are in metres; angles in degrees unless the name says rad.
body:
  shape: round
  width_m: 0.35
  length_m: 0.35
  height_m: 0.36
base:
  velocity_topic: cmd_vel
  velocity_type: TwistStamped  # Twist on Humble
  odometry_topic: odom
  gyro:
    topic: imu
  contacts:
    kind: create3
    topic: hazard_detection  # ring also looks under _do_not_use, where a stock robot keeps it
  reverse_advice: a Create 3 refuses to unless safety_override is backup_only on its motion_control node
drive:
  max_speed_m_s: 0.25
  acceleration_m_s2: 0.6
turn:
  acceleration_rad_s2: 2.5
cameras:
  - topic: oakd/rgb/preview/image_raw
    height_m: 0.24
    pitch_down_deg: 0
    vertical_fov_deg: 54
    aspect: 1  # the preview is 250×250
    ahead_m: -0.06
guard:
  lasers:
    - topic: scan
      height_m: 0.19
      ahead_m: -0.04
      yaw_deg: 90
