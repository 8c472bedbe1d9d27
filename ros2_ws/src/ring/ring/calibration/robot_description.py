"""The pose of a fixed link, from a robot's URDF."""

import math
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Transform = NDArray[np.float64]


class LinkPose(NamedTuple):
    """From the floor below the base's frame."""

    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    is_upside_down: bool


def find_link_pose(urdf: str, link: str, base_link: str, base_height_m: float) -> LinkPose | None:
    """None unless `urdf` is valid, and fixed joints connect `link` to `base_link`.

    A `base_footprint` link marks the floor (REP 120). Without one, `base_link` is `base_height_m` above it.
    """
    try:
        joints = _parse_fixed_joints(urdf)
    except (ElementTree.ParseError, ValueError):
        return None
    names = {*joints, *(parent for parent, _ in joints.values())}

    def find_transform(frame: str) -> tuple[str, Transform]:
        """The root of the rigid body that holds `frame`, and the frame's pose in it."""
        # Drivers and URDFs differ on whether a frame has the robot's prefix.
        matches = [name for name in names if name.rpartition("/")[2] == frame.rpartition("/")[2]]
        name, transform = matches[0] if len(matches) == 1 else frame, np.eye(4)
        for _ in joints:  # bounded, as an invalid URDF may have a cycle
            if name not in joints:
                break
            name, transform = joints[name][0], joints[name][1] @ transform
        return name, transform

    (root, base), (link_root, target), (floor_root, floor) = map(
        find_transform, (base_link, link, "base_footprint")
    )
    if link_root != root or root not in names:
        return None
    pose = np.linalg.solve(base, target)
    if floor_root == root:
        base_height_m = float(base[2, 3] - floor[2, 3])
    x_m, y_m, z_m = pose[:3, 3].tolist()
    return LinkPose(x_m, y_m, z_m + base_height_m, math.atan2(pose[1, 0], pose[0, 0]), bool(pose[2, 2] < 0))


def _parse_fixed_joints(urdf: str) -> dict[str, tuple[str, Transform]]:
    """By child link: its parent, and its pose in that parent."""
    joints = {}
    for joint in ElementTree.fromstring(urdf).iterfind("joint[@type='fixed']"):
        attributes = {element.tag: element.attrib for element in joint}
        xyz, rpy = (
            np.array(attributes.get("origin", {}).get(key, "0 0 0").split(), float) for key in ("xyz", "rpy")
        )
        if not np.isfinite([*xyz, *rpy]).all():
            raise ValueError("a joint origin is not finite")
        transform = np.eye(4)
        transform[:3, :3], transform[:3, 3] = Rotation.from_euler("xyz", rpy).as_matrix(), xyz
        parent, child = (attributes.get(tag, {}).get("link", "") for tag in ("parent", "child"))
        joints[child] = parent, transform
    return joints
