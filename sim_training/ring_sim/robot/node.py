"""The simulated robot as a ROS node. Unless `settings.sim`, it keeps real time and stands in for hardware."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState

from ring.errors import InputError
from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState
from ring.nodes import convert, topics
from ring.nodes.graph import SIMULATOR_NODE, LiveGraph
from ring.nodes.runtime import Process
from ring.nodes.topics import NEWEST, SENSOR
from ring.sensing.images import info_topic
from ring.stack.settings import Settings
from ring_sim.embodiment import Camera
from ring_sim.guard import contact
from ring_sim.robot.drivers import CAMERA_RATE_HZ, HURRIED_STRIDE
from ring_sim.robot.enlarged import enlarged_colour
from ring_sim.robot.mishaps import MISHAP, FallibleOutlet, Mishap
from ring_sim.robot.pacing import Lockstep
from ring_sim.robot.physics import SimulatedBase
from ring_sim.robot.ranges import RangeSensors
from ring_sim.robot.vendors import VENDORS
from ring_sim.robot.world import TRUTH, Truth, describe_contents, driver_of, task_of

_DISCOVERY_S = 2.5
_NAMING_S = 3.0  # a new listener has no name at first, and may turn out to be ring's own
_TRUTH_PERIOD_S = 0.19  # under lockstep, where it only feeds a video
_DETECTOR_LONG_SIDE = 640  # pixels: small objects are not detectable at the policy's resolution
_COLOUR_FRAME = "camera_color_optical_frame"
_BUMPER_HEIGHT_M, _BUMPER_TRAVEL = 0.09, Pose(0.015)


class SimulatorNode(Process):
    def __init__(self, settings: Settings) -> None:
        super().__init__(SIMULATOR_NODE)
        discovered_s = time.monotonic() + _DISCOVERY_S
        self._driver = driver = driver_of(settings.robot)
        self._task = task = task_of(settings)
        self._cameras = [
            camera.resized(_DETECTOR_LONG_SIDE) if settings.sim and settings.has_detector else camera
            for camera in task.embodiment.cameras
        ]
        self._render_rgb = lru_cache(len(self._cameras))(task.scene.render_rgb)  # a robot at rest reuses it
        task.scene.render(self._cameras[0], task.start)  # compiles, before anyone waits on us
        collides = partial(contact.collides, task.scene, task.embodiment)
        collides(task.start)  # compiles, too
        self._base = SimulatedBase(driver, task.start, collides, settings.seed or 0)
        self._bumper, self._is_bumped = replace(task.embodiment, height_m=_BUMPER_HEIGHT_M), False
        time.sleep(max(0.0, discovered_s - time.monotonic()))
        self._alone_s = time.monotonic()
        while self._has_company(ours=0):
            time.sleep(0.1)

        self._vendor = VENDORS[driver.vendor](self)
        state_qos = SENSOR if driver.sends_best_effort else NEWEST
        self._publish_odometry = self._outlet(Odometry, driver.odometry_topic, state_qos)
        self._publish_imu = self._outlet(Imu, driver.imu_topic, state_qos)
        if self._vendor.servos:
            self._publish_joints = self._outlet(JointState, self._vendor.servos.joints.topic)
        colour_topics = driver.camera_topics[: len(task.embodiment.cameras)]
        self._image_outlets = [self._outlet(Image, topic) for topic in colour_topics]
        self._info_outlets = [self._outlet(CameraInfo, info_topic(topic)) for topic in colour_topics]
        self._ranges = RangeSensors(
            settings.robot, task.scene, colour_topics, self._outlet, settings.sim_full_frames
        )
        self._is_full_size = settings.sim_full_frames
        self._publish_truth = TRUTH.publisher(self)
        self._lockstep = Lockstep(1 / driver.rate_hz) if settings.sim else None
        self._clock_out = self.create_publisher(Clock, "/clock", NEWEST) if settings.sim else None
        self._ticked_s, self._frames, self._told_truth_s = time.monotonic(), 0, 0.0
        velocity_qos = SENSOR if driver.takes_best_effort else NEWEST
        self.create_subscription(Twist, driver.velocity_topic, self._on_velocity, velocity_qos)
        if driver.stamped_velocity_topic:
            self.create_subscription(
                TwistStamped, driver.stamped_velocity_topic, self._on_stamped, velocity_qos
            )
        if lockstep := self._lockstep:
            topics.CAPTURE.subscribe(self, lambda _: lockstep.on_capture_request())
            topics.ORDER.subscribe(self, lambda _: lockstep.on_order())
        MISHAP.subscribe(self, self._on_mishap)
        self.every(1 / driver.rate_hz, self._tick)
        self.every(0.25, self._watch_for_company)
        self.get_logger().info(describe_contents(task))

    def _outlet(self, message_type: type, topic: str, qos: QoSProfile = NEWEST) -> Callable[[Any], None]:
        publisher = self.create_publisher(message_type, topic, qos)
        return FallibleOutlet(topic, publisher.publish, lambda: self._vendor.mishap)

    def _watch_for_company(self, now_s: float) -> None:
        self._has_company(ours=1)

    def _has_company(self, ours: int) -> bool:
        """Whether something else listens for velocities. Raises once that, or other odometry, is certain."""
        graph, now_s = LiveGraph(self), time.monotonic()
        velocity, odometry = map(graph.resolve, (self._driver.velocity_topic, self._driver.odometry_topic))
        has_company = len(graph.driver_types(velocity, listens=True)) > ours
        if not has_company:
            self._alone_s = now_s
        if now_s - self._alone_s > _NAMING_S or self.count_publishers(odometry) > ours:
            raise InputError(
                f"a real driver may be running: something listens on {velocity} or publishes {odometry}. "
                "Stop it, or simulate under another ROS_DOMAIN_ID or namespace"
            )
        return has_company

    def _on_mishap(self, mishap: Mishap) -> None:
        self._vendor.mishap = mishap
        if mishap.carried_back:
            self._base.pose = self._task.start

    def _on_stamped(self, message: TwistStamped) -> None:
        age_s = self.get_clock().now().nanoseconds * 1e-9 - convert.seconds(message.header.stamp)
        if self._lockstep or age_s < self._driver.chassis.timeout_s:
            self._on_velocity(message.twist)

    def _on_velocity(self, message: Twist) -> None:
        if self._vendor.takes_velocities:
            self._base.command(convert.velocity(message))
        if self._lockstep:
            self._lockstep.answer()
            self._tick(time.monotonic())

    def _tick(self, now_s: float) -> None:
        if self._lockstep and not self._is_due(self._lockstep, now_s):
            return
        self._advance(1 / self._driver.rate_hz if self._lockstep else now_s - self._ticked_s)
        self._ticked_s = now_s
        stamp = convert.stamp(self._base.time_s) if self._lockstep else self.get_clock().now().to_msg()
        frames = int(self._base.time_s * CAMERA_RATE_HZ)
        has_frame = frames >= self._frames + (HURRIED_STRIDE if self._is_hurrying else 1)
        if self._clock_out and (has_frame or not self._is_hurrying):
            self._clock_out.publish(Clock(clock=stamp))
        self._publish_motion(stamp, has_joints=has_frame or not self._is_hurrying)
        if not self._lockstep or self._base.time_s - self._told_truth_s >= _TRUTH_PERIOD_S:
            self._told_truth_s = self._base.time_s
            self._publish_truth(Truth(self._base.time_s, self._base.pose, self._base.collisions))
        if has_frame:
            self._frames = frames
            self._publish_images(stamp)

    @property
    def _is_hurrying(self) -> bool:
        """Faster than real time, the sensors that no control loop waits for are read less often."""
        servos = self._vendor.servos
        return bool(self._lockstep) and not self._base.is_at_rest and (not servos or servos.is_at_rest)

    def _is_due(self, lockstep: Lockstep, now_s: float) -> bool:
        if not self._vendor.takes_velocities:
            lockstep.expect_no_answer()
        servos = self._vendor.servos
        return lockstep.take_tick(self._base.is_at_rest and (not servos or servos.is_at_rest), now_s)

    def _advance(self, dt_s: float) -> None:
        base, vendor = self._base, self._vendor
        if vendor.is_runstopped:
            base.halt()
        elif not vendor.takes_velocities:
            base.command(STOP)
        base.advance(dt_s)
        if vendor.servos and not vendor.mishap.head_stuck:
            vendor.servos.advance(dt_s * vendor.mishap.head_haste)
        self._is_bumped = (base.is_touching or self._is_bumped) and contact.collides(
            self._task.scene, self._bumper, base.pose.compose(_BUMPER_TRAVEL)
        )
        vendor.feel(vendor.mishap.contact or ("bumper" if self._is_bumped else ""), base.is_at_reverse_limit)

    def _publish_motion(self, stamp: Time, has_joints: bool) -> None:
        imu = Imu()
        imu.header.stamp, imu.angular_velocity.z = stamp, self._base.gyro_z_rad_s
        imu.linear_acceleration.z = -9.81 if self._driver.imu_z_down else 9.81
        state = BaseState(convert.seconds(stamp), self._base.odometry, self._base.reported_velocity)
        odometry = convert.odometry(state, "odom", "base_link")
        self._vendor.dress(odometry, imu)
        if self._vendor.servos and has_joints:
            positions = self._vendor.servos.positions(self._vendor.mishap.arm_out)
            joints = JointState(name=list(positions), position=list(positions.values()))
            joints.header.stamp = stamp
            self._publish_joints(joints)
        self._publish_imu(imu)
        self._publish_odometry(odometry)

    def _publish_images(self, stamp: Time) -> None:
        cameras = list(self._cameras)
        if self._vendor.servos and self._driver.has_camera_on_head:
            cameras[0] = self._vendor.servos.carry(cameras[0])
        for camera, publish, publish_info in zip(
            cameras, self._image_outlets, self._info_outlets, strict=True
        ):
            rgb = self._render_rgb(camera, self._base.pose)
            raw = np.rot90(rgb) if self._driver.camera_on_its_side else rgb
            image = convert.image(enlarged_colour(raw) if self._is_full_size else raw, stamp, _COLOUR_FRAME)
            if self._is_full_size:  # as it leaves, so that drawing it does not count as ring's delay
                image.header.stamp = self.get_clock().now().to_msg()
            publish_info(_build_camera_info(camera, image, self._driver.camera_on_its_side))
            publish(image)
        self._ranges.publish(stamp, self._base.time_s, self._base.pose, cameras)


def _build_camera_info(camera: Camera, image: Image, is_on_its_side: bool) -> CameraInfo:
    across, down = camera.half_tangents[:: -1 if is_on_its_side else 1]
    width, height = image.width, image.height
    k = [width / 2 / across, 0.0, (width - 1) / 2, 0.0, height / 2 / down, (height - 1) / 2, 0.0, 0.0, 1.0]
    return CameraInfo(header=image.header, width=width, height=height, k=k)


def check(settings: Settings) -> None:
    driver_of(settings.robot)
    if settings.world:
        task = task_of(settings)
        task.scene.render_rgb(task.embodiment.cameras[0], task.start)  # raises without OpenGL


create = SimulatorNode
