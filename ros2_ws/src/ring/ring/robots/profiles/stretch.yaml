# Hello Robot Stretch 2 or 3 under stretch_core's driver, with the factory head camera.
body: {width_m: 0.34, length_m: 0.33, height_m: 1.41, pivot_ahead_m: 0.11}
base:
  vendor: stretch
  velocity_topic: stretch/cmd_vel
  odometry_topic: odom
  gyro: {topic: imu_mobile_base, upside_down: true}
drive:
  max_speed_m_s: 0.15  # it brakes as gently as it starts: 9 cm from this speed
  acceleration_m_s2: 0.12
turn:
  max_speed_rad_s: 0.5  # the rear swings wide of the pivot
  acceleration_rad_s2: 0.76
cameras:
  - topic: camera/color/image_raw
    turn_clockwise_deg: 90  # the camera lies on its side
    height_m: 1.30
    pitch_down_deg: 30
    vertical_fov_deg: 69
head:
  kind: stretch
  command_topic: stretch_controller/follow_joint_trajectory
  joint_states_topic: stretch/joint_states
arm:
  joint_states_topic: stretch/joint_states
  stowed:  # the vendor stows it at 0 m, with the tool turned inwards to between 3.0 and 3.4 rad
    wrist_extension: [-0.02, 0.02]
    joint_wrist_yaw: [2.7, 4.1]
  stow_advice: clear its reach and run `ros2 service call /stow_the_robot std_srvs/srv/Trigger`
guard:
  has_tail_wheel: true  # the caster
  depth:
    - topic: camera/depth/image_rect_raw
      ahead_m: 0.11  # the head stands over the axle
      lever_m: 0.04
  lasers:
    - topic: scan  # scan_filtered also hides everything within 13 cm of the left side
      height_m: 0.17
      ahead_m: 0.11
      yaw_deg: 180
      blind_deg: [[-77, -44]]  # the mast
