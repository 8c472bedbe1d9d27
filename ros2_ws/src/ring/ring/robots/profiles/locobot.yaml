# A stock Interbotix LoCoBot on a Create 3 base. The height covers the taller tower with a lidar.
body: {shape: round, width_m: 0.35, length_m: 0.35, height_m: 0.68}
base:
  velocity_topic: locobot/mobile_base/cmd_vel
  odometry_topic: locobot/mobile_base/odom
  gyro: {topic: locobot/mobile_base/imu}
  contacts: {kind: create3, topic: locobot/mobile_base/hazard_detection}
  reverse_advice: a Create 3 refuses to unless safety_override is backup_only on the motion_control node in its own namespace
drive:
  acceleration_m_s2: 0.6  # the base can do 0.9, which would rock the tower
turn:
  acceleration_rad_s2: 2.5
cameras:
  - topic: [locobot/camera/camera/color/image_raw, locobot/camera/color/image_raw]  # realsense-ros from 4.55, and before
    height_m: 0.54  # 0.52 m, or 0.58 m with the wx250s arm; the guard fits the rest from the floor
    pitch_down_deg: 0
    vertical_fov_deg: 42
head:
  kind: interbotix
  command_topic: locobot/commands/joint_group
  joint_states_topic: locobot/dynamixel/joint_states
arm:
  joint_states_topic: locobot/dynamixel/joint_states
  optional: true  # locobot_base has none
  stowed:  # the three arms sleep at 0, between -1.0 and -1.3, and 1.55 rad
    waist: [-0.3, 0.3]
    shoulder: [-1.9, -0.8]
    elbow: [1.3, 1.9]
  stow_advice: send it to its sleep pose, with `locobot.arm.go_to_sleep_pose()` in Interbotix's Python API
guard:
  depth:
    - topic: [locobot/camera/camera/depth/image_rect_raw, locobot/camera/depth/image_rect_raw]
      ahead_m: 0.04
      lever_m: 0.053
      left_m: 0.0175
      fov_deg: [75, 62]  # at Interbotix's 640×480
