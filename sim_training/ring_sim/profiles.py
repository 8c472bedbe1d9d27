"""A robot's profile as a body for the simulator."""

from pathlib import Path

from ring.robots import Profile, load_profile, robot_names
from ring_sim.embodiment import Camera, Embodiment


def load_benchmark_profile(robot: str) -> Profile:
    """The profile that describes `embodiment.ROBOTS[robot]`. For "locobot", that is `locobot_mast`."""
    return load_profile(robot, is_simulated=True)


def body_named(robot: str) -> Embodiment:
    """`robot` is one of ring's, or a profile file."""
    is_file = robot not in robot_names() and Path(robot).suffix
    return body_of(load_profile(config=robot) if is_file else load_benchmark_profile(robot))


def body_of(profile: Profile) -> Embodiment:
    cameras = tuple(
        Camera(
            camera.height_m,
            camera.pitch_down_deg,
            camera.vertical_fov_deg,
            aspect=1 / camera.aspect if camera.turn_clockwise_deg % 180 else camera.aspect,
            forward_m=camera.ahead_m,
            yaw_deg=camera.yaw_deg,
        )
        for camera in profile.cameras
    )
    body = profile.body
    pivot_m = (body.pivot_ahead_m, 0.0)
    return Embodiment(body.width_m, body.length_m, body.height_m, cameras, pivot_m, body.shape == "round")
