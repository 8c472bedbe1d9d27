"""Bags for the tests: a scripted drive as a stranger's recorder would write it, and ring's own."""

import math
from contextlib import contextmanager
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from ring.mission.agent import SearchAgent
from ring.mission.decider import Decider
from ring.mission.messages import Capture, Order, StepResult
from ring.mission.observation import Observation
from ring.mission.status import State, Status
from ring.motion.actions import MOTIONS, Motion
from ring.motion.controller import Outcome
from ring.motion.pose import Pose
from ring.policy import Policy
from ring.recording.layout import BundleIdentity, Header
from ring.recording.messages import COMPRESSED_IMAGE, IMAGE, IMU, ODOMETRY
from ring.recording.recorder import Recorder

ROS2 = get_typestore(Stores.ROS2_HUMBLE)
START_S, TICK_S = 1_700_000_000.0, 0.05
ROUTE = (
    *["move_ahead"] * 3,
    *["rotate_left"] * 2,
    *["move_ahead"] * 2,
    *["rotate_right_small"] * 2,
    "move_back",
    "rotate_right",
    "move_ahead",
)


@cache
def shipped_policy():
    return Policy.load("sim", threads=1)


def make(kind, **fields):
    """A message whose other fields are zero."""

    def zero(field):
        form, detail = field
        if form.name == "BASE":
            return "" if detail[0] == "string" else 0
        if form.name == "NAME":
            return make(detail)
        return np.zeros(detail[1] if form.name == "ARRAY" else 0, detail[0][1][0])

    blank = {name: zero(field) for name, field in ROS2.fielddefs[kind][1] if name not in fields}
    return ROS2.types[kind](**blank, **fields)


def stamped(kind, stamp_s, **fields):
    message = make(kind, **fields)
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(stamp_s * 1e9), 10**9)
    return message


def odometry(stamp_s, pose, forward_m_s=0.0, turn_rad_s=0.0):
    message = stamped(ODOMETRY, stamp_s)
    place, twist = message.pose.pose, message.twist.twist
    place.position.x, place.position.y = pose.x, pose.y
    place.orientation.z, place.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    twist.linear.x, twist.angular.z = forward_m_s, turn_rad_s
    return message


def image(stamp_s, pixels, encoding="rgb8"):
    height, width = pixels.shape[:2]
    data = pixels.reshape(-1).view(np.uint8)
    return stamped(
        IMAGE, stamp_s, height=height, width=width, encoding=encoding, step=data.size // height, data=data
    )


def compressed_image(stamp_s, data, kind="png"):
    return stamped(COMPRESSED_IMAGE, stamp_s, format=kind, data=np.frombuffer(data, np.uint8))


def picture(number, height=24, width=32):
    """Noise that tells its number."""
    rgb = np.random.default_rng(number).integers(0, 256, (height, width, 3), np.uint8)
    rgb[0, 0, :2] = divmod(number, 256)
    return rgb


def number_of(rgb):
    return 256 * int(rgb[0, 0, 0]) + int(rgb[0, 0, 1])


def track(route, ticks_per_step=12):
    """Each tick's pose and velocity. The driver rests at both ends, and never between."""
    pose, velocity, rest = Pose(3.0, -2.0, 2.5), (0.0, 0.0), [Motion()]
    for motion in rest + [MOTIONS[action] for action in route] + rest:
        forward_m, turn_rad = motion.forward_m / ticks_per_step, motion.turn_rad / ticks_per_step
        for _ in range(ticks_per_step):
            yield pose, *velocity
            pose, velocity = (
                pose.compose(Pose(forward_m, 0, turn_rad)),
                (forward_m / TICK_S, turn_rad / TICK_S),
            )


def drive(route=ROUTE, frame=picture, camera="/camera/image_raw", **pace):
    """Topic, arrival and message: odometry and gyro at 20 Hz, and at 10 Hz a frame numbered by its tick."""
    for tick, (pose, forward_m_s, turn_rad_s) in enumerate(track(route, **pace)):
        stamp_s = START_S + tick * TICK_S
        imu = stamped(IMU, stamp_s)
        imu.angular_velocity.z, imu.linear_acceleration.z = turn_rad_s + 1e-5 * math.sin(tick), 9.8
        yield "/imu", stamp_s + 0.001, imu
        yield "/odom", stamp_s + 0.002, odometry(stamp_s, pose, forward_m_s, turn_rad_s)
        if tick % 2 == 0:
            yield camera, stamp_s + 0.04, image(stamp_s, frame(tick))


@contextmanager
def _writer(path, storage, compression):
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 20_000
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD
            )
    with writer:
        yield writer


def write_bag(path, messages, storage="mcap", compression=""):
    """With `rosbags`, which shares no code with ring's reader of these files."""
    path = path.with_suffix(".bag") if storage == "ros1" else path
    store, connections = _ros1_types() if storage == "ros1" else ROS2, {}
    with _writer(path, storage, compression) as writer:
        for topic, arrival_s, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = ROS2.serialize_cdr(message, kind)
            data = ROS2.cdr_to_ros1(data, kind) if storage == "ros1" else data
            writer.write(connections[topic], round(arrival_s * 1e9), bytes(data))
    return path


@cache
def _ros1_types():
    return get_typestore(Stores.ROS1_NOETIC)


def new_recorder(folder, cameras=1, robot="stretch"):
    policy = shipped_policy()
    header = Header(
        ring_version="0",
        launcher_pid=1,
        robot=robot,
        profile={},
        cameras=cameras,
        policy=BundleIdentity.of("sim", policy.manifest, policy.provider),
        sim=False,
        dry_run=False,
    )
    return Recorder(folder, header, lambda goal: 300)


def search(recorder, steps, cameras=1, goal="find a mug", number=1, frame=picture, end=State.GAVE_UP):
    """Tells the recorder of a search as the policy node does, with no seed given. Step 2 is blocked."""
    decider, pose = Decider(SearchAgent(shipped_policy()), None), Pose(1.0, 1.0, 1.0)
    seed, status = decider.seed_of(number), Status(State.RUNNING, number, goal)
    recorder.note_status(status, seed)
    for step in range(steps):
        capture, images = Capture(number, step), [frame(2 * step + index) for index in range(cameras)]
        recorder.note_odometry(bytes(ROS2.serialize_cdr(odometry(START_S + step, pose), ODOMETRY)))
        recorder.note_frames(capture, images, [START_S + step] * cameras)
        output = decider.decide(Status(State.RUNNING, number, "find a mug", step), Observation(images))
        recorder.note_decision(capture, output)
        action = output.decision.action
        status = Status(State.RUNNING, number, goal, step + 1, action)
        recorder.note_status(status, seed)
        result = (Outcome.BLOCKED, "a wall") if step == 1 else (Outcome.ARRIVED,)
        recorder.note_result(StepResult(Order(number, step + 1, action), *result))
        pose = pose.compose(Pose(0.2))
    if end:
        recorder.note_status(Status(end, number, goal, steps, status.action, "out of steps"), seed)


def record_search(folder, steps=6, cameras=1, robot="stretch", **options):
    before = set(folder.glob("*"))
    recorder = new_recorder(folder, cameras, robot)
    search(recorder, steps, cameras, **options)
    recorder.close(timeout_s=60)
    (bag,) = set(folder.glob("*")) - before
    return bag
