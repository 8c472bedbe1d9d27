"""Judges motions by what the range sensors have seen."""

import math

import numpy as np

from ring.motion.actions import MOTIONS, Motion
from ring.motion.guard.bumps import Bump
from ring.motion.guard.collision import (
    DROP_SHADOW_M,
    OCCUPIED_MARGIN_M,
    UNOBSERVED,
    CollisionChecker,
    get_drift_m,
)
from ring.motion.guard.depth_view import DepthView
from ring.motion.guard.head import AROUND, DOWN, LEFT, RIGHT, Gaze, has_head
from ring.motion.guard.memory import CELL_M, KEPT_M, GroundMap
from ring.motion.guard.mounts import Mount, depth_mount, laser_mount
from ring.motion.guard.overhead import REACH_M, Overhead, draw_overhead
from ring.motion.guard.placement import describe_placement, describe_straight_start
from ring.motion.guard.sensor_state import DepthState, LaserState, SensorState
from ring.motion.guard.shape import Footprint, end_of, seen_from
from ring.motion.guard.swept_turn import SweptTurn
from ring.motion.guard.track import Track
from ring.motion.guard.views import REACH_M as VIEW_REACH_M
from ring.motion.guard.views import Ground
from ring.motion.pose import Pose
from ring.motion.state import BaseState
from ring.robots import Profile
from ring.sensing.ranges import DepthImage, Scan

_REAR_DRIFT_M = 0.02
_SAME_VIEW_RAD = math.radians(20)
_GLANCE_AGAIN_S = 15.0  # whoever stood in the way may have left
_MAX_IDLE_S = 600.0  # at rest between searches, after which something may have been put beside the robot
_STEP_M = MOTIONS["move_ahead"].forward_m
_FORWARD_RAD = math.radians(10)  # the largest yaw of a camera that faces forward


class Guard:
    """Feed it states, depth images and scans, stamped by one clock.

    A step is given by its `end`, as seen from the newest pose. With x = 0 it is a turn on the spot.
    A hazard is a sentence that says what is in the way, and is empty where nothing is.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile, self._settings = profile, profile.guard
        self._footprint = Footprint.of(profile.body)
        self._track, self._map = Track(), GroundMap()
        self._cameras = [DepthState(profile.body, sensor) for sensor in self._settings.depth]
        self._lasers = [LaserState(profile.body) for _ in self._settings.lasers]
        self._sensors: list[SensorState] = [*self._cameras, *self._lasers]
        self._start_pose: Pose | None = None  # of the search, until the robot leaves it
        self._driven_to: BaseState | None = None
        self._reversed_m = 0.0  # and not yet made good
        self._glances: dict[Gaze, BaseState] = {}  # when the head last looked each way
        self._bumps: list[Bump] = []
        self._swept_turn = SweptTurn(Pose())
        # For each sensor, the newest usable reading (NaN is no range), its mount, and the pose at its stamp.
        self.latest_depth: list[tuple[DepthImage, Mount, Pose] | None] = [None] * len(self._cameras)
        self.latest_scans: list[tuple[Scan, Mount, Pose] | None] = [None] * len(self._lasers)

    def begin_search(self) -> None:
        """Keep the memory, except what was recorded before the robot was carried. Drops always stay."""
        displaced_m = max((sensor.consistency.begin_search() for sensor in self._sensors), default=-math.inf)
        for sensor in self._sensors:
            sensor.obstacles.forget_until(displaced_m)
        self._glances.clear()
        self._bumps.clear()  # no sensor could tell that the way has been cleared
        if self._driven_to:
            is_outdated = self._state.stamp_s - self._driven_to.stamp_s > _MAX_IDLE_S
            self._map.forget_until(math.inf if is_outdated else displaced_m)
            self._mark_start()
            if is_outdated or displaced_m > -math.inf:  # the newest readings may have been forgotten too
                for sensor in self._sensors:
                    sensor.stamp_s = -math.inf

    def add_state(self, state: BaseState) -> None:
        self._track.add(state)
        self._swept_turn.add_pose(state.pose)
        if self._driven_to is None:
            self._mark_start()
            return
        moved = state.pose.relative_to(self._driven_to.pose)
        has_turned = abs(moved.yaw) * self._footprint.radius_m >= CELL_M
        if has_turned or math.hypot(moved.x, moved.y) >= CELL_M:
            # After reversing only the front wins new ground, or each blind step would vouch for the next.
            self._reversed_m = min(max(self._reversed_m - moved.x, 0.0), self._settings.unseen_reverse_m)
            is_all_won = has_turned and self._settings.has_tail_wheel and self._reversed_m < CELL_M
            self._mark_body(OCCUPIED_MARGIN_M, math.inf if is_all_won else moved.x)
        if self._start_pose and math.dist(state.pose[:2], self._start_pose[:2]) > CELL_M:
            self._start_pose = None

    def add_depth(self, index: int, image: DepthImage, gaze: Gaze | None = None) -> bool:
        """False if no pose is known for its stamp. `gaze` is where a movable head has the camera."""
        if (pose := self._track.pose_at(image.stamp_s)) is None:
            return False
        sensor, odometer_m = self._settings.depth[index], self._track.odometer_m
        view = self._cameras[index].add_image(
            image, depth_mount(self._profile, sensor, gaze), pose, odometer_m
        )
        self.latest_depth[index] = view.image, view.mount, pose
        cells, indices = self._map.list_cells(pose, VIEW_REACH_M)
        is_in_view = view.find_in_sector(cells)
        ground, is_free = view.observe_cells(cells[is_in_view], self._footprint)
        self._map.mark_ground(indices[is_in_view], ground, odometer_m)
        self._map.mark_free(indices[is_in_view][is_free], odometer_m)
        self._mark_overhangs(pose)
        is_on_head = has_head(self._profile) and sensor.camera == 0
        if self._start_pose and not is_on_head and abs(view.mount.pose.yaw) < _FORWARD_RAD:
            self._mark_start_lane(view, pose)
        return True

    def add_scan(self, index: int, scan: Scan) -> bool:
        """False if no pose is known for its stamp."""
        if (pose := self._track.pose_at(scan.stamp_s)) is None:
            return False
        mount = laser_mount(self._profile, self._settings.lasers[index])
        view = self._lasers[index].add_scan(scan, mount, pose, self._track.odometer_m)
        ranges_m = np.where(np.isfinite(scan.ranges_m), scan.ranges_m, np.nan)
        self.latest_scans[index] = scan._replace(ranges_m=ranges_m), mount, pose
        cells, indices = self._map.list_cells(pose, VIEW_REACH_M)
        self._map.mark_free(indices[view.find_free(cells)], self._track.odometer_m)
        self._mark_overhangs(pose)
        return True

    def add_bump(self, bump: Bump) -> None:
        self._bumps.append(bump)

    def hazard(self, end: Pose) -> str:
        """Why a step to `end` must not start."""
        pose = self._state.pose
        return self._check_step(self._make_checker(pose, end.x), pose, end)

    def check_motions(self, start: Pose | None = None) -> dict[str, str]:
        """The reason for each of `MOTIONS` that would be refused from `start`, by default the newest pose.

        Unobserved space does not count where the head has yet to look at it. No side effects.
        """
        if not self._track.newest or self._settings.drive_unguarded:
            return {}
        pose = start or self._state.pose
        checker, reasons = self._make_checker(pose, _STEP_M), {}
        for name, motion in MOTIONS.items():
            end = end_of(motion)
            reason = self._check_step(checker, pose, end)
            if reason and has_head(self._profile) and self._select_gazes(checker, pose, end):
                reason = checker.check_obstacles(self._add_overshoot(end), 1.0) or self._check_bumps(
                    pose, end
                )
            if reason:
                reasons[name] = reason
        return reasons

    def get_placement_advice(self) -> str:
        """How to place a robot that can neither advance nor turn. Empty if it can."""
        is_stuck = self.check_motions().keys() >= MOTIONS.keys() - {"move_back"}
        return describe_placement(self._profile) if is_stuck else ""

    def add_advice(self, hazard: str, motion: Motion) -> str:
        """Append to the `hazard` of a refused `motion` what the robot's user can do about it."""
        advice = self.get_placement_advice()
        if not advice and motion.turn_rad and hazard.startswith(UNOBSERVED):
            advice = describe_straight_start(self._profile)
        return f"{hazard}; {advice}" if advice else hazard

    def hazard_underway(self, end: Pose) -> str:
        """Why to brake now: something lies in the rest of the step, or nearer than the robot can stop.

        The margins are halved, so that noise does not end a step that only just fitted.
        """
        drive, turn, latency_s = self._profile.drive, self._profile.turn, self._profile.base.latency_s
        velocity = self._state.velocity

        def reach(left: float, rate: float, braking: float) -> float:
            stopping = rate * latency_s + rate * abs(rate) / (2 * braking)
            return max(left, stopping, key=abs) if left * stopping >= 0 else left

        if end.x:
            end = end._replace(x=reach(end.x, velocity.forward_m_s, drive.acceleration_m_s2))
        else:
            end = end._replace(yaw=reach(end.yaw, velocity.turn_rad_s, turn.acceleration_rad_s2))
        checker = self._make_checker(self._state.pose, end.x)
        return checker.check_obstacles(end, 0.5) or checker.check_drops(end, 0.5)

    def glances_before(self, end: Pose) -> tuple[Gaze, ...]:
        """Where a movable head should look first: around as a search begins, and down when in doubt."""
        pose = self._state.pose
        gazes = self._select_gazes(self._make_checker(pose, end.x), pose, end)
        self._glances.update(dict.fromkeys(gazes, self._state))
        return gazes

    def has_seen_floor(self, end: Pose) -> bool:
        """All that a step to `end` would enter, but for a cell or two."""
        return len(self._make_checker(self._state.pose, end.x).find_unseen_floor(end)) <= 2

    def overhead(self) -> Overhead | None:
        """None before the first state."""
        if not self._track.newest:
            return None
        pose = self._state.pose
        points = [sensor.obstacles.get_positions(pose, REACH_M) for sensor in self._sensors]
        points += [sensor.too_near_points for sensor in self._sensors]
        patch = self._map.get_patch(pose, REACH_M, self._track.odometer_m)
        return draw_overhead(patch, np.concatenate([np.empty((0, 2)), *points]))

    @property
    def age_s(self) -> float:
        """Of the newest reading of the sensor that is furthest behind."""
        return self._state.stamp_s - min((sensor.stamp_s for sensor in self._sensors), default=-math.inf)

    @property
    def odometry_fault(self) -> str:
        """Why the odometry cannot be trusted for the rest of this search, or empty."""
        name = next((sensor.name for sensor in self._sensors if sensor.consistency.is_static), "")
        return name and (
            f"the odometry moves while the {name}'s ranges do not: the robot is lifted, or its wheels slip"
        )

    @property
    def _state(self) -> BaseState:
        assert self._track.newest, "the guard has had no state"
        return self._track.newest

    def _mark_start(self) -> None:
        self._start_pose, self._swept_turn = self._state.pose, SweptTurn(self._state.pose)
        self._mark_body(max(OCCUPIED_MARGIN_M, self._settings.start_clearance_m), math.inf)

    def _mark_body(self, margin_m: float, driven_length_m: float) -> None:
        """Mark the body and `margin_m` about it as free, and the floor under its front part as driven."""
        self._driven_to, footprint, odometer_m = self._state, self._footprint, self._track.odometer_m
        cells, indices = self._map.list_cells(self._state.pose, footprint.radius_m + margin_m + CELL_M)
        gaps_m = footprint.gaps_m(cells)
        ground = np.where(gaps_m <= margin_m, Ground.OCCUPIED, Ground.UNSEEN).astype(np.uint8)
        self._map.mark_free(indices[gaps_m <= margin_m], odometer_m)
        if driven_length_m > 0:
            is_front = cells[:, 0] > footprint.centre_x_m + footprint.half_length_m - driven_length_m - CELL_M
            ground[is_front & (gaps_m <= margin_m)] = Ground.DRIVEN
        self._map.mark_ground(indices, ground, odometer_m)

    def _mark_overhangs(self, pose: Pose) -> None:
        """The space that the front sweeps in a turn is left out, so that the robot can turn away."""
        centre_m, half_length_m, half_width_m, _ = self._footprint
        min_range_m = math.hypot(centre_m + half_length_m, half_width_m) + 1.5 * CELL_M
        for camera in self._cameras if self._lasers else ():
            if len(camera.cropped_tops):
                self._map.mark_overhangs(camera.cropped_tops, pose, min_range_m, self._track.odometer_m)

    def _mark_start_lane(self, view: DepthView, pose: Pose) -> None:
        """Assume that the lane ahead is free up to where a fixed camera begins to cover it.

        That camera cannot see the space next to the body's front, so the robot could otherwise never start.
        It applies only at a search's first position, and only if the camera shows nothing in the lane.
        """
        footprint, camera = self._footprint, view.mount.pose
        half_width_m = footprint.half_width_m + OCCUPIED_MARGIN_M
        length_m = camera.x + view.get_blind_distance_m(half_width_m + abs(camera.y))
        if math.isinf(length_m):
            return

        def is_in_lane(points: np.ndarray) -> np.ndarray:
            x, y = points[:, 0], points[:, 1]
            return (x > footprint.centre_x_m) & (x <= length_m) & (np.abs(y) <= half_width_m)

        points = view.points[view.points[:, 2] < self._profile.body.height_m]
        if not (is_in_lane(points) & (footprint.gaps_m(points) > 0)).any():
            cells, indices = self._map.list_cells(pose, length_m + half_width_m)
            self._map.mark_free(indices[is_in_lane(cells)], self._track.odometer_m)

    def _make_checker(self, pose: Pose, distance_m: float) -> CollisionChecker:
        """For steps from `pose` that drive no further than `distance_m`, before their overshoot."""
        settings, odometer_m = self._settings, self._track.odometer_m
        reach_m = self._footprint.radius_m + abs(self._add_overshoot(Pose(-abs(distance_m))).x)
        obstacle_reach_m = reach_m + settings.margin_m + get_drift_m(settings, KEPT_M)
        points = [sensor.obstacles.near(pose, obstacle_reach_m) for sensor in self._sensors]
        obstacles = np.concatenate([np.empty((0, 5)), *points])
        obstacles[:, 3] = odometer_m - obstacles[:, 4]
        too_near = [
            (sensor.name, seen_from(sensor.too_near_points, pose))
            for sensor in self._sensors
            if len(sensor.too_near_points)
        ]
        patch = self._map.get_patch(pose, reach_m + DROP_SHADOW_M, odometer_m)
        return CollisionChecker(self._footprint, settings, obstacles, too_near, patch)

    def _add_overshoot(self, end: Pose) -> Pose:
        """A base that cannot creep stops coarsely, and what is behind is known only from memory."""
        drive, turn, latency_s = self._profile.drive, self._profile.turn, self._profile.base.latency_s
        if end.x:
            extra_m = drive.min_speed_m_s * latency_s + (_REAR_DRIFT_M if end.x < 0 else 0.0)
            return end._replace(x=end.x + math.copysign(extra_m, end.x))
        return end._replace(yaw=end.yaw + math.copysign(turn.min_speed_rad_s * latency_s, end.yaw))

    def _check_step(self, checker: CollisionChecker, pose: Pose, end: Pose) -> str:
        overshot, is_retraced = self._add_overshoot(end), self._swept_turn.contains(pose, end)
        return (
            checker.check_obstacles(overshot, 1.0)
            or checker.check_drops(overshot, 1.0)
            or ("" if is_retraced else checker.check_unobserved(overshot if end.x >= 0 else end))
            or checker.check_reverse_floor(end)
            or self._check_bumps(pose, end)
        )

    def _check_bumps(self, pose: Pose, end: Pose) -> str:
        bump = next((bump for bump in self._bumps if bump.is_repeated_by(pose, end)), None)
        return f"when it last tried that here, {bump.reason}" if bump else ""

    def _select_gazes(self, checker: CollisionChecker, pose: Pose, end: Pose) -> tuple[Gaze, ...]:
        if not self._glances:
            return AROUND
        if end.x > 0:
            gaze, max_unseen_count = DOWN, 2
        elif end.yaw and not end.x and not self._footprint.is_rotation_invariant:
            gaze, max_unseen_count = RIGHT if end.yaw > 0 else LEFT, 0  # where the rear swings
        else:
            return ()
        last = self._glances[gaze]
        moved = pose.relative_to(last.pose)
        is_same_view = math.hypot(moved.x, moved.y) < CELL_M and abs(moved.yaw) < _SAME_VIEW_RAD
        if is_same_view and self._state.stamp_s - last.stamp_s < _GLANCE_AGAIN_S:
            return ()
        is_in_doubt = len(checker.find_unseen_floor(end)) > max_unseen_count
        return (gaze,) if is_in_doubt or self._check_step(checker, pose, end) else ()
