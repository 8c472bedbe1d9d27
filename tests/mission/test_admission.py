import heapq
import itertools
import random

import pytest

from ring.errors import InputError
from ring.mission.admission import LEASE_TIMEOUT_S, GoalAdmission, MessageTimes
from ring.mission.messages import Drill, GoalRequest, Order, StepResult, Takeover
from ring.mission.search import Searcher
from ring.mission.status import State
from ring.motion.controller import Outcome
from ring.robots.profile import Limits

TICK_S, STALL_TIMEOUT_S = 0.05, 0.4


class MissionHarness:
    """The admission logic and a real `Searcher`, past start-up, with a policy that accepts any noun."""

    def __init__(self):
        self.now_s, self.last_order, self._request_ids = 0.0, Order(), map(str, itertools.count())
        self.report = self.capture = lambda message: None
        self.searcher = Searcher(self, Limits(), lambda goal: 100, 10.0)
        self.admission = GoalAdmission(self.searcher, self._resolve_goal, STALL_TIMEOUT_S, self.now_s)
        self.advance(4)

    @property
    def status(self):
        return self.searcher.status

    def order(self, order):
        self.last_order = order

    def advance(self, duration_s, fault=""):
        for _ in range(round(duration_s / TICK_S)):
            self.now_s += TICK_S
            self.admission.tick(fault, self.now_s)

    def publish_goal(self, text, age_s=0.0):
        self.admission.on_goal(text, MessageTimes(self.now_s - age_s, self.now_s), self.now_s)

    def send_request(self, text, age_s=0.0, **options):
        request = GoalRequest(next(self._request_ids), text, **options)
        return self.admission.on_request(request, MessageTimes(self.now_s - age_s, self.now_s), self.now_s)

    def call_stop(self):
        self.admission.stop("a stop was requested", self.now_s, self.now_s)

    def _resolve_goal(self, request):
        if request.text == "giraffe":
            raise InputError("unknown object")
        return request.text


@pytest.fixture
def mission():
    return MissionHarness()


INTERRUPTIONS = {
    "service": MissionHarness.call_stop,
    "empty goal": lambda mission: mission.publish_goal(" "),
    "stop command": lambda mission: mission.publish_goal("Cancel!"),
    "late cancel": lambda mission: mission.publish_goal("", age_s=3600),
    "cancel from the future": lambda mission: mission.publish_goal("", age_s=-3600),
    "takeover": lambda mission: mission.admission.on_takeover(Takeover(1, "a joystick"), mission.now_s),
    "fault": lambda mission: mission.advance(TICK_S, "no camera"),
    "failed step": lambda mission: mission.admission.on_step_result(
        StepResult(mission.last_order, Outcome.STUCK), mission.now_s
    ),
}


@pytest.mark.parametrize("name", INTERRUPTIONS)
def test_only_goal_sent_after_interruption_starts_search(mission, name):
    mission.publish_goal("mug")
    INTERRUPTIONS[name](mission)
    mission.advance(0.1)
    mission.publish_goal("bed", age_s=0.2)
    assert "before the last stop" in mission.send_request("vase", age_s=0.2).rejection_reason
    assert "before the last stop" in mission.send_request("vase", delay_s=0.2).rejection_reason
    mission.advance(0.1)
    assert mission.last_order == Order()
    assert "rejected the goal 'bed'" in mission.status.reason
    mission.publish_goal("sofa")
    assert (mission.status.state, mission.status.goal, mission.status.reason) == (State.RUNNING, "sofa", "")


@pytest.mark.parametrize(("age_s", "expected_text"), [(2.5, "2.5 s old"), (-2.5, "2.5 s in the future")])
def test_goal_is_rejected_when_age_exceeds_limit(mission, age_s, expected_text):
    assert expected_text in mission.send_request("mug", age_s).rejection_reason
    assert mission.send_request("mug", age_s / 2).status.state is State.RUNNING


def test_queued_goal_is_rejected_when_sender_clock_is_ahead(mission):
    mission.call_stop()
    mission.admission.on_goal("mug", MessageTimes(mission.now_s + 1, mission.now_s - 0.01), mission.now_s)
    assert mission.status.search == 0


def test_repeating_publisher_starts_nothing_after_its_first_message_was_rejected(mission):
    mission.call_stop()
    mission.publish_goal("mug", age_s=0.01)
    for _ in range(10):
        mission.advance(1)
        mission.publish_goal("mug")
    assert mission.status.search == 0


@pytest.mark.parametrize("interruption", [None, "service", "empty goal", "stall"])
def test_held_goal_starts_search_unless_interrupted(mission, interruption):
    mission.admission.repeat_filter.expect_leftover(mission.now_s)
    mission.publish_goal("mug")
    mission.advance(1)
    if interruption == "stall":
        mission.now_s += STALL_TIMEOUT_S
    elif interruption:
        INTERRUPTIONS[interruption](mission)
    mission.advance(5)
    assert mission.status.search == (0 if interruption else 1)
    assert ("dropped the goal 'mug'" in mission.status.reason) == bool(interruption)


@pytest.mark.parametrize("text", ["giraffe", "not a mug", "x" * 501])
def test_rejected_goal_changes_neither_state_nor_search(mission, text):
    mission.publish_goal(text)
    mission.advance(4)
    assert (mission.status.state, mission.status.search) == (State.IDLE, 0)
    mission.send_request("mug")
    order = mission.last_order
    mission.publish_goal(text)
    assert mission.send_request(text).is_invalid
    mission.advance(0.1)
    assert (mission.status.state, mission.status.goal, mission.last_order) == (State.RUNNING, "mug", order)
    assert mission.status.reason.startswith("rejected the goal")


def test_drill_and_duplicate_request_do_not_replace_search(mission):
    request, times = GoalRequest("first", "mug"), MessageTimes(mission.now_s, mission.now_s)
    mission.admission.on_request(request, times, mission.now_s)
    assert mission.admission.on_request(request, times, mission.now_s) is None
    assert mission.send_request("", drill=Drill(("move_ahead",))).rejection_reason == "a search is running"
    assert mission.status.search == 1


def test_search_ends_when_its_own_lease_is_not_renewed(mission):
    mission.send_request("mug", lease_id="owner")
    for lease_id, expected_state in (("owner", State.RUNNING), ("other", State.CANCELLED)):
        for _ in range(5):
            mission.advance(1)
            mission.admission.renew_lease(lease_id, mission.now_s)
        assert mission.status.state is expected_state
    assert mission.last_order == Order()


def test_lease_survives_rejected_goal_and_not_replacement(mission):
    mission.send_request("mug", lease_id="owner")
    mission.send_request("giraffe")
    mission.advance(LEASE_TIMEOUT_S + 0.1)
    assert mission.status.state is State.CANCELLED
    mission.send_request("mug", lease_id="owner")
    mission.publish_goal("bed")
    mission.advance(2 * LEASE_TIMEOUT_S)
    assert mission.status.state is State.RUNNING


@pytest.mark.parametrize("seed", range(100))
def test_motion_never_follows_stop_without_later_goal(seed):
    """Each message has a random delay, so any may overtake any other, and stalls queue them all."""
    generator, mission = random.Random(seed), MissionHarness()
    in_flight, sent_s_by_goal = [], {}
    last_stop_s = stall_end_s = 0.0  # when the last handled stop was sent, or the last stall ended

    def assert_motion_is_authorized():
        assert not mission.last_order.search or sent_s_by_goal[mission.status.goal] > last_stop_s

    for tick_index in range(1, 600):
        now_s = 4 + tick_index * TICK_S
        for event_index in range(generator.choice([0] * 12 + [1, 1, 4])):
            event = generator.choice(["goal", "goal", "request", "request", "", "halt", "service", "giraffe"])
            sent_s, text = now_s - generator.uniform(0, TICK_S), f"object {tick_index} {event_index}"
            sent_s_by_goal[text] = sent_s
            delay_s = generator.choice([0, 0, 0.2, 1.5, 30]) * generator.random()
            heapq.heappush(in_flight, (sent_s + delay_s, sent_s, event, text))
        if now_s < stall_end_s:
            continue
        if now_s - mission.now_s > STALL_TIMEOUT_S:
            last_stop_s = now_s
        mission.now_s, callbacks = now_s, [None]  # None is the timer
        while in_flight and in_flight[0][0] <= now_s:
            callbacks.append(heapq.heappop(in_flight))
        generator.shuffle(callbacks)
        for callback in callbacks:
            if callback is None:
                mission.admission.tick("", now_s)
            else:
                _, sent_s, event, text = callback
                if event == "request":
                    mission.send_request(text, now_s - sent_s)
                elif event == "service":
                    mission.admission.stop("a stop was requested", sent_s, now_s)
                else:
                    mission.publish_goal(text if event == "goal" else event, now_s - sent_s)
                if event in ("", "halt", "service"):
                    last_stop_s = max(last_stop_s, sent_s)
            assert_motion_is_authorized()
        if generator.random() < 0.005:
            stall_end_s = now_s + generator.choice([0.2, 0.6, 1.8, 6])

    mission.advance(5)
    assert mission.send_request("mug").status.state is State.RUNNING


def test_request_received_before_topic_stop_is_rejected_despite_clock_offset(mission):
    mission.publish_goal("stop", age_s=0.5)
    times = MessageTimes(mission.now_s - 0.08, mission.now_s - 0.08)
    reply = mission.admission.on_request(GoalRequest("queued", "mug"), times, mission.now_s)
    assert "before the last stop" in reply.rejection_reason
    assert not mission.searcher.is_searching


@pytest.mark.parametrize(
    "text",
    ["find a mug, wait, stop", "find the sofa... cancel that", "find a mug stop", "hold it", "cancelled"],
)
def test_stop_word_after_search_request_cancels(mission, text):
    mission.publish_goal("find a stop sign")
    assert mission.searcher.is_searching
    mission.publish_goal(text)
    assert mission.status.state is State.CANCELLED
