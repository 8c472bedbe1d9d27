import math
from dataclasses import replace

import numpy as np
import pytest
from mapping.grids import GridRobot, make_local_map
from perception.scenes import detect_box, sample_box_surface

from ring.errors import InputError, RingError
from ring.mission.agent import SearchAgent
from ring.mission.observation import GIVE_UP, Observation, RangeSnapshot
from ring.mission.supervisor import Query, Supervisor
from ring.motion.actions import ACTIONS, DONE, MOTIONS
from ring.motion.guard.mounts import Mount
from ring.motion.guard.overhead import OBSTACLE
from ring.motion.pose import Pose
from ring.perception.detection import Detection
from ring.policy import Decision, Policy
from ring.sensing.ranges import Scan

IMAGE = np.zeros((36, 64, 3), np.uint8)
ROOM = [(0, 0, 5, 4)]
MUG_M = (4.4, 3.0, 0.8)


class ConstantEpisode:
    actions = ACTIONS

    def __init__(self, action):
        self.action, self.previous_actions = action, []

    def step(self, images, previous_action):
        self.previous_actions.append(previous_action)
        return Decision(self.action, {name: float(name == self.action) for name in ACTIONS})

    def undo(self):
        self.previous_actions.pop()


class FakeDetector:
    """Boxes the mug whenever it is in the robot's view, with the confidence that its range gives."""

    threshold = 0.5

    def __init__(self, robot, get_confidence):
        self._robot, self._get_confidence, self.call_count = robot, get_confidence, 0

    def detect(self, image, phrases):
        self.call_count += 1
        camera, range_m = self._robot.navigator.camera, math.dist(self._robot.pose[:2], MUG_M[:2])
        u, v, _ = camera.project(sample_box_surface(MUG_M, 0.2))
        if min(u.min(), v.min()) < 0 or max(u.max(), v.max()) > 1 or not self._get_confidence(range_m):
            return []
        return [detect_box(camera, MUG_M, 0.2, self._get_confidence(range_m))]


class ScriptedDetector:
    threshold = 0.5

    def __init__(self, *boxes):
        self._boxes = list(boxes)

    def detect(self, image, phrases):
        box = self._boxes.pop(0)
        return [Detection(phrases[0], 0.9, box)] if box else []


def run_search(episode, get_confidence, max_steps=200, alter_ranges=lambda ranges, decisions: ranges):
    robot = GridRobot("stretch_nav_camera", ROOM, Pose(1.0, 1.0, math.pi))
    query = Query(FakeDetector(robot, get_confidence), "mug") if get_confidence else None
    supervisor, decisions = Supervisor(episode, query, robot.profile, seed=0), []
    while len(decisions) < max_steps:
        x_m, y_m, _ = Pose(*MUG_M[:2]).relative_to(robot.pose)
        scan = (
            Scan(0.0, np.full(1, math.hypot(x_m, y_m)), math.atan2(y_m, x_m), 0.01),
            Mount(Pose(), MUG_M[2]),
            robot.pose,
        )
        blocked = dict.fromkeys(robot.navigator.blocked_actions, "a wall")
        ranges = RangeSnapshot(robot.pose, make_local_map(robot.pose, ROOM), blocked, scans=[scan])
        decisions.append(supervisor.step(Observation([IMAGE], ranges := alter_ranges(ranges, decisions))))
        if decisions[-1].action in (DONE, GIVE_UP):
            break
        if decisions[-1].action not in ranges.blocked_motions:
            robot.step(decisions[-1].action)
    return robot, decisions, query


def add_person_ahead(ranges):
    local_map = ranges.local_map
    column, row = ((np.array(ranges.pose.compose(Pose(0.3))[:2]) - local_map.corner_m) / 0.05).astype(int)
    local_map.cells[row - 1 : row + 2, column - 1 : column + 2] = OBSTACLE
    return replace(ranges, blocked_motions={"move_ahead": "a person"})


def test_supervisor_alone_stops_near_confirmed_object():
    robot, decisions, query = run_search(None, lambda range_m: 0.95)
    assert decisions[-1].is_verified
    assert math.dist(decisions[-1].target.position_m, MUG_M) < 0.1
    assert math.dist(robot.pose[:2], MUG_M[:2]) <= 1.0
    assert decisions[-1].target.start_distance_m == pytest.approx(math.dist(MUG_M[:2], (1, 1)), abs=0.1)
    assert query.detector.call_count < 0.8 * len(decisions)


def test_distant_false_detection_is_inspected_and_search_gives_up():
    _, decisions, _ = run_search(None, lambda range_m: 0.9 * (range_m > 3.1))
    assert "verifier" in {decision.source for decision in decisions}
    assert decisions[-1].action == GIVE_UP
    assert decisions[-1].searched_area_m2 > 18


def test_policy_done_does_not_end_search_with_detector():
    _, decisions, _ = run_search(ConstantEpisode(DONE), lambda range_m: 0.0, max_steps=15)
    assert len(decisions) == 15 and DONE not in {decision.action for decision in decisions}


def test_policy_done_ends_search_unverified_without_detector():
    _, (decision,), _ = run_search(ConstantEpisode(DONE), None)
    assert (decision.action, decision.source, decision.is_verified) == (DONE, "policy", False)


def test_explorer_replaces_refused_action_and_policy_receives_it():
    episode = ConstantEpisode("move_ahead")
    _, decisions, _ = run_search(episode, None, max_steps=12)
    takeover = next(decision for decision in decisions if decision.source == "explorer")
    assert decisions[0].source == "policy"
    assert "the guard would refuse move_ahead: a wall" in takeover.reason
    assert episode.previous_actions == [None, *(decision.action for decision in decisions[:-1])]


def test_explorer_takes_over_from_spinning_policy_and_hands_back():
    _, decisions, _ = run_search(ConstantEpisode("rotate_left_small"), None, max_steps=150)
    sources = [decision.source for decision in decisions]
    assert "policy" in sources[sources.index("explorer") :]


def test_same_observations_give_same_decisions():
    first, second = (run_search(ConstantEpisode("move_ahead"), lambda range_m: 0.8)[1] for _ in range(2))
    assert first == second


def test_without_map_steers_to_box_and_stops_on_second_near_detection():
    near = (0.4, 0.4, 0.6, 0.7)
    detector = ScriptedDetector(None, (0.9, 0.5, 0.92, 0.53), (0.49, 0.5, 0.51, 0.53), None, near, near)
    supervisor = Supervisor(None, Query(detector, "mug"), None, seed=0)
    actions = [supervisor.step(Observation([IMAGE])).action for _ in range(6)]
    assert actions == ["rotate_left", "rotate_right", "move_ahead", "rotate_left", "rotate_right_small", DONE]


def test_undo_forgets_detection():
    near = (0.4, 0.4, 0.6, 0.7)
    supervisor = Supervisor(None, Query(ScriptedDetector(near, near), "mug"), None, seed=0)
    supervisor.step(Observation([IMAGE]))
    supervisor.undo()
    assert supervisor.step(Observation([IMAGE])).action != DONE


def test_failed_detection_leaves_episode_unchanged():
    class FailingDetector:
        threshold = 0.5

        def detect(self, image, phrases):
            raise RingError("not finite")

    episode = ConstantEpisode("move_ahead")
    with pytest.raises(RingError):
        Supervisor(episode, Query(FailingDetector(), "mug"), None, seed=0).step(Observation([IMAGE]))
    assert episode.previous_actions == []


def test_agent_gives_unknown_noun_to_supervisor_only_with_detector():
    policy = Policy.load("sim", threads=1)
    agent = SearchAgent(policy, ScriptedDetector())
    assert not agent.start("find the refrigerator").has_policy
    assert agent.start("find the sofa").has_policy
    with pytest.raises(InputError, match="refrigerator"):
        SearchAgent(policy).resolve_goal("find the refrigerator")


def test_frontier_agent_rejects_goal_that_one_image_cannot_verify():
    with pytest.raises(InputError, match="object_in_room"):
        SearchAgent(None, ScriptedDetector()).resolve_goal("find a vase in the bedroom")


def test_confirmed_target_survives_step_with_no_permitted_motion():
    blocked_steps = []

    def block_once(ranges, decisions):
        if blocked_steps or not (decisions and decisions[-1].target and decisions[-1].target.is_confirmed):
            return ranges
        blocked_steps.append(len(decisions))
        return replace(ranges, blocked_motions=dict.fromkeys(MOTIONS, "a person"))

    _, decisions, _ = run_search(None, lambda range_m: 0.95, alter_ranges=block_once)
    assert blocked_steps and decisions[-1].is_verified


@pytest.mark.parametrize(("blocked_step_count", "expected_wait_count"), [(4, 4), (12, 8)])
def test_supervisor_waits_for_person_who_steps_into_path(blocked_step_count, expected_wait_count):
    blocked_steps = []

    def add_person(ranges, decisions):
        has_arrived = blocked_steps or [decision.action for decision in decisions[-2:]] == ["move_ahead"] * 2
        if not has_arrived or len(blocked_steps) == blocked_step_count:
            return ranges
        blocked_steps.append(len(decisions))
        return add_person_ahead(ranges)

    _, decisions, _ = run_search(None, lambda range_m: 0.95, alter_ranges=add_person)
    assert (
        sum("waiting for the way to clear" in decision.reason for decision in decisions)
        == expected_wait_count
    )
    assert decisions[-1].is_verified


def test_without_map_box_of_unknown_noun_is_not_taken_for_near():
    box = (0.35, 0.4, 0.65, 0.7)
    supervisor = Supervisor(None, Query(ScriptedDetector(box, box), "piano"), None, seed=0)
    assert [supervisor.step(Observation([IMAGE])).action for _ in range(2)] == ["move_ahead"] * 2


def test_wait_for_person_survives_loss_of_approached_track():
    confidence, person_steps = 0.55, []

    def add_person_and_hide_mug(ranges, decisions):
        nonlocal confidence
        last = decisions[-1] if decisions else None
        if not (last and last.target and last.action == "move_ahead"):
            return ranges
        confidence = 0.0
        # The third forward step without a detection triggers the next one.
        if [decision.detections for decision in decisions[-2:]] != [None, None]:
            return ranges
        person_steps.append(len(decisions))
        return add_person_ahead(ranges)

    _, decisions, _ = run_search(None, lambda range_m: confidence, 40, add_person_and_hide_mug)
    assert "waiting for the way to clear" in decisions[person_steps[0]].reason
