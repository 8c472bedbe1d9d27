"""Start-up and `ring doctor` against drivers that are not ready, or not as the profile says."""

import time
from pathlib import Path

import pytest
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import String

from ring.mission.publishers import GoalPublishers
from ring.mission.status import State
from ring.motion.state import STOP, Velocity
from ring.nodes import topics
from ring.nodes.vendors import Driver
from ring.robots import load_profile

TURTLEBOT = Path(__file__).parents[2] / "docs/robots/turtlebot4.yaml"


def problems(checks):
    return {check["name"]: check["message"] for check in checks if not check["ok"]}


def test_report_02_a_driver_that_listens_elsewhere_is_named_by_doctor_and_start_up(rig):
    rig.start_driver("stretch")
    rig.mishap(unhomed=True, arm_out=True)
    wrong = {"velocity_topic": "cmd_vel"}
    rig.launch("stretch", "move_ahead", base=wrong)
    checks = rig.doctor("stretch", base=wrong)
    found = problems(checks)
    assert "no driver listens on /cmd_vel" in found["base.velocity_topic"]
    assert "set base.velocity_topic to /stretch/cmd_vel" in found["base.velocity_topic"]
    assert "/home_the_robot" in found["homing"]
    assert "/stow_the_robot" in found["arm"]
    assert any(check["name"] == "blind_zone" for check in checks)
    assert [check["level"] for check in checks if check["name"] == "embodiment"] == ["ok"]
    rig.until(lambda: rig.statuses and rig.statuses[-1].reason == found["base.velocity_topic"])
    assert rig.statuses[-1].state is State.STARTING


def test_report_05_best_effort_is_heard_and_no_data_is_not_no_publisher(rig):
    rig.start_driver("locobot")
    rig.until(lambda: rig.track)
    overheard = []
    for topic in (topics.HEALTH, topics.ODOMETRY):
        topic.subscribe(rig.probe, overheard.append)
    assert problems(rig.doctor("locobot")) == {}
    assert overheard == []  # doctor's nodes must keep out of a ring that starts meanwhile

    rig.mishap(silent=("odom",))
    camera = {"topic": "image", "height_m": 0.87, "pitch_down_deg": 0, "vertical_fov_deg": 35}
    checks = rig.doctor("locobot", cameras=[camera])
    (warning,) = (check["message"] for check in checks if check["name"] == "embodiment")
    assert "camera_1_vertical_fov_deg is 35°" in warning
    found = problems(checks)
    assert found.keys() == {"odometry", "cameras.0.topic"}
    assert "nothing has come from the odometry /locobot/mobile_base/odom" in found["odometry"]
    assert "nothing publishes /image" in found["cameras.0.topic"]
    assert "/locobot/camera/camera/color/image_raw" in found["cameras.0.topic"]
    assert rig.velocities == []


def test_profile_that_contradicts_the_camera_is_named_by_doctor_and_start_up(rig):
    rig.start_driver("locobot")
    rig.until(lambda: rig.track)
    camera = {"topic": "locobot/camera/camera/color/image_raw", "height_m": 0.7, "pitch_down_deg": 0}
    found = problems(rig.doctor("locobot", cameras=[camera | {"vertical_fov_deg": 90}]))
    assert found.keys() == {"cameras", "guard"}
    assert "vertical_fov_deg is 90, but camera_info gives 42°" in found["cameras"]
    assert "cameras.0.height_m is 0.7:" in found["guard"]

    rig.launch("locobot", "move_ahead", cameras=[camera | {"vertical_fov_deg": 42}])
    rig.until(lambda: rig.statuses and "cameras.0.height_m is 0.7:" in rig.statuses[-1].reason)
    assert rig.velocities == []


def test_laser_that_contradicts_robot_description_is_named_by_doctor(rig):
    rig.start_driver("stretch")
    urdf = """<robot name="r"><joint name="laser" type="fixed"><parent link="base_link"/><child link="laser"/>
        <origin xyz="0 0 0.3" rpy="0 0 3.1416"/></joint></robot>"""
    rig.probe.create_publisher(String, "robot_description", topics.LATCHED).publish(String(data=urdf))
    rig.until(lambda: rig.track)
    found = problems(rig.doctor("stretch"))
    assert found.keys() == {"guard"}, found
    assert "height_m is 0.30 and not 0.17: correct guard.lasers.0" in found["guard"]


@pytest.mark.parametrize(
    ("robot", "config", "topic", "fields"),
    [
        ("", str(TURTLEBOT), "_do_not_use/hazard_detection", '{"detections": [{"type": 2}]}'),
        ("locobot_kobuki", "", "locobot/sensors/core", '{"bumper": 0, "cliff": 4, "wheel_drop": 0}'),
    ],
    ids=["turtlebot", "kobuki"],
)
def test_contacts_are_read_from_secondary_topic(rig, robot, config, topic, fields):
    node = Node("fake_driver")
    publisher = node.create_publisher(String, topic, topics.QUEUED)
    try:
        driver = Driver(node, load_profile(robot, config))

        def has_reported_cliff():
            publisher.publish(String(data=fields))
            rclpy.spin_once(node, timeout_sec=0.05)
            return "cliff" in driver.checks(time.monotonic())["contacts"]

        rig.until(has_reported_cliff)
    finally:
        node.destroy_node()


def test_report_10_twist_is_refused_where_the_driver_takes_twist_stamped(rig):
    """With the documented TurtleBot 4's file alone, on the simulated Create 3 that is also its base."""
    profile = yaml.safe_load(TURTLEBOT.read_text())
    base, prefix = profile["base"], "locobot/mobile_base"
    base |= {"velocity_topic": f"{prefix}/cmd_vel_stamped", "odometry_topic": f"{prefix}/odom"}
    for part in ("gyro", "contacts"):
        base[part]["topic"] = f"{prefix}/{base[part]['topic']}"
    camera = {"topic": "locobot/camera/camera/color/image_raw", "vertical_fov_deg": 42, "aspect": 16 / 9}
    profile["cameras"][0] |= camera
    profile["guard"] = {"drive_unguarded": True}
    rig.start_driver("locobot")
    rig.until(lambda: rig.track)
    found = problems(rig.doctor("", **profile | {"base": base | {"velocity_type": "Twist"}}))
    assert "set base.velocity_type to TwistStamped" in found["base.velocity_topic"]

    rig.up("", "move_ahead", "--max-steps", "1", **profile)
    rig.begin()
    assert rig.until_ended().state is State.GAVE_UP
    assert rig.track[-1].pose.relative_to(rig.track[0].pose).x == pytest.approx(0.2, abs=0.03)


def test_stretch_is_refused_until_it_is_homed_stowed_and_its_head_follows(rig):
    rig.up("stretch", "move_ahead", silence_s=2)
    modes = []
    rig.probe.create_subscription(String, "mode", lambda mode: modes.append(mode.data), topics.NEWEST)
    for mishap, named in [({"unhomed": True}, "/home_the_robot"), ({"arm_out": True}, "/stow_the_robot")]:
        rig.mishap(**mishap)
        rig.until_verdict(lambda problem, named=named: named in problem)
        rig.begin()
        assert named in rig.until_state(State.FAULT).reason
    rig.mishap(head_stuck=True)
    rig.until_healthy()
    rig.begin()
    assert "the head did not get to 30° down" in rig.until_state(State.FAULT).reason
    assert set(modes) == {"position"}
    assert rig.track[-1].pose == rig.track[0].pose


def test_an_idle_robot_under_a_namespace_is_teleoperated_and_ignores_anothers_goal(rig):
    rig.up("go1", "rotate_left", namespace="/r1")
    diagnostics, teleoperate = [], rig.velocity_topic.publisher(rig.probe)
    rig.probe.create_subscription(DiagnosticArray, "/diagnostics", diagnostics.append, 1)
    others = [
        topics.Topic(f"{name}/ring/goal", String, topics.QUEUED).publisher(rig.probe) for name in ("", "/r2")
    ]
    for send in others:
        rig.probe.create_timer(0.2, lambda send=send: send(String(data="find a mug")))
    joystick = rig.probe.create_timer(0.05, lambda: teleoperate(Velocity(0.2)))
    rig.until(lambda: rig.track[-1].pose.relative_to(rig.track[0].pose).x > 0.1 and diagnostics)
    joystick.cancel()
    assert set(rig.velocities) == {Velocity(0.2)}
    assert (rig.statuses[-1].state, rig.statuses[-1].search) == (State.IDLE, 0)
    assert "/r1/ring/odometry" in [status.name for status in diagnostics[-1].status]
    teleoperate(STOP)

    twin = Node("ring_base", namespace="/r2")
    rig.velocity_topic.publisher(twin)
    rig.until_verdict(lambda problem: "another ring commands /r1/cmd_vel" in problem)
    twin.destroy_node()
    twin = Node("ring_policy", namespace="/r1")  # as of a dry run, which has no base node
    topics.ORDER.publisher(twin)
    rig.until(lambda: "another ring runs in this namespace" in rig.statuses[-1].reason)
    rig.begin()
    assert "another ring runs" in rig.until_state(State.FAULT).reason
    twin.destroy_node()
    rig.until(lambda: rig.probe.count_publishers("/r1/ring/order") == 1)
    rig.until_healthy()
    rig.set_off()

    (ours,) = rig.probe.get_publishers_info_by_topic("/r1/ring/goal")
    assert GoalPublishers().see([bytes(ours.endpoint_gid).hex()])  # the next run will know it
    for name, node in rig.nodes.items():
        assert not any("/dev/shm/fastrtps" in part.path for part in node.memory_maps()), name
