import pytest

from ring.mission.messages import Order, StepResult, Takeover
from ring.mission.observation import GIVE_UP, SupervisorDecision, Target
from ring.mission.search import Searcher
from ring.mission.status import State
from ring.motion.controller import Outcome
from ring.robots.profile import Limits

AHEAD = SupervisorDecision("move_ahead", "policy", "")


class Run:
    def __init__(self, max_steps=50, dry_run=False, problem="", **limits):
        self.statuses, self.orders, self.captures = [], [], []
        self.report, self.order, self.capture = self.statuses.append, self.orders.append, self.captures.append
        self.searcher = Searcher(
            self, Limits(**limits), lambda goal: 3 if "rooms" in goal else max_steps, 10.0, dry_run
        )
        self.searcher.tick(problem, 0)
        self.searcher.start("find a mug", 0)

    def arrive(self, outcome=Outcome.ARRIVED, reason=""):
        self.searcher.on_step_result(StepResult(self.orders[-1], outcome, reason), 0)

    def decide(self, action, source="policy", reason="", **fields):
        self.searcher.on_frames(0)
        self.searcher.on_decision(self.captures[-1], SupervisorDecision(action, source, reason, **fields), 0)

    def ended(self, state, reason):
        status = self.statuses[-1]
        return status.state is state and reason in status.reason and self.orders[-1] == Order()


def test_looks_only_after_each_step_has_ended():
    run = Run()
    for step, action in enumerate(["move_ahead", "rotate_left", "done"]):
        assert len(run.captures) == step
        run.arrive()
        run.decide(action)
    assert [order.action for order in run.orders] == ["", "move_ahead", "rotate_left", ""]
    assert run.ended(State.DONE, "arrived")
    assert run.statuses[-1].step == 3


def test_steps_may_chain_but_for_the_last_and_those_of_an_exact_search():
    run = Run(max_steps=2)
    for _ in range(2):
        run.arrive()
        run.decide("move_ahead")
    assert [order.may_chain for order in run.orders[1:]] == [True, False]
    run.searcher.start("calibration", 0, is_exact=True)
    run.arrive()
    run.decide("move_ahead")
    assert run.orders[-1] == Order(2, 1, "move_ahead", may_chain=False)


def test_gives_up_when_the_steps_are_spent():
    run = Run(max_steps=2)
    for _ in range(2):
        run.arrive()
        run.decide("move_ahead")
    run.arrive()
    assert run.ended(State.GAVE_UP, "2 steps")


def test_each_goal_has_its_own_budget():
    run = Run(max_steps=2)
    run.searcher.start("visit all rooms", 0)
    for _ in range(3):
        run.arrive()
        run.decide("move_ahead")
    run.arrive()
    assert run.ended(State.GAVE_UP, "3 steps")


def test_blocked_steps_end_a_search_only_in_a_row():
    run = Run(blocked_steps=2)
    for outcome in (Outcome.ARRIVED, Outcome.BLOCKED, Outcome.ARRIVED, Outcome.BLOCKED):
        run.arrive(outcome)
        run.searcher.tick("", 8.0 if outcome is Outcome.BLOCKED else 0.0)
        run.decide("move_ahead")
    assert run.statuses[-1].state is State.RUNNING
    run.arrive(Outcome.BLOCKED, "a drop ahead")
    assert run.ended(State.GAVE_UP, "blocked 2 times in a row: a drop ahead")


@pytest.mark.parametrize("blocked_steps", [2, 3, 10])
def test_blocked_search_waits_seven_seconds_without_spending_more_steps(blocked_steps):
    run, now_s = Run(blocked_steps=blocked_steps), 0.0
    run.arrive()
    while run.searcher.is_searching:
        if capture := run.searcher.wanted_frames:
            run.searcher.on_frames(now_s)
            run.searcher.on_decision(capture, AHEAD, now_s)
            run.searcher.on_step_result(StepResult(run.orders[-1], Outcome.BLOCKED, "a person"), now_s)
        now_s += 0.01
        run.searcher.tick("", now_s)
    assert run.ended(State.GAVE_UP, "a person")
    assert (run.statuses[-1].step, now_s) == (blocked_steps, pytest.approx(7.1, abs=0.1))


def test_a_takeover_cancels_only_the_search_that_it_interrupted():
    run = Run()
    run.searcher.start("find a bed", 0)
    run.searcher.on_takeover(Takeover(1, "a joystick"))
    assert run.statuses[-1].state is State.RUNNING
    run.searcher.on_takeover(Takeover(2, "a joystick"))
    assert run.ended(State.CANCELLED, "a joystick")


@pytest.mark.parametrize("outcome", [Outcome.TIMED_OUT, Outcome.ASTRAY, Outcome.STUCK])
def test_a_failed_step_is_a_fault(outcome):
    run = Run()
    run.arrive(outcome)
    assert run.ended(State.FAULT, outcome.value)


@pytest.mark.parametrize(
    ("now_s", "state", "reason"), [(21, State.FAULT, "decision"), (1801, State.GAVE_UP, "1800 s")]
)
def test_waits_have_deadlines(now_s, state, reason):
    run = Run()
    run.arrive()
    run.searcher.on_frames(0)
    run.searcher.tick("", now_s)
    assert run.ended(state, reason)


@pytest.mark.parametrize("interrupt", [lambda s: s.cancel("stop"), lambda s: s.start("find a bed", 0)])
def test_a_decision_for_an_ended_search_moves_nothing(interrupt):
    run = Run()
    run.arrive()
    run.searcher.on_frames(0)
    interrupt(run.searcher)
    run.searcher.on_decision(run.captures[-1], AHEAD, 0)
    assert not any(order.action for order in run.orders)


def test_a_fault_that_clears_resumes_nothing():
    run = Run()
    run.searcher.tick("no camera", 1)
    run.searcher.start("find a bed", 2)
    run.searcher.tick("", 3)
    assert run.ended(State.FAULT, "no camera")


@pytest.mark.parametrize(("ready_s", "state"), [(5, State.RUNNING), (15, State.FAULT)])
def test_a_goal_waits_only_so_long_for_start_up(ready_s, state):
    run = Run(problem="no camera")
    run.searcher.tick("no camera", ready_s - 1)
    run.searcher.tick("", ready_s)
    assert run.statuses[-1].state is state


def test_a_dry_run_orders_nothing():
    run = Run(dry_run=True)
    for action in ("move_ahead", "done"):
        run.decide(action)
    assert run.orders == [Order()]
    assert run.statuses[-1].step == 2


def test_a_note_about_a_goal_is_shown_when_idle_and_after_a_search():
    run = Run()
    run.searcher.cancel("a stop")
    run.searcher.tick("", 1, "dropped it")
    assert (run.statuses[-1].state, run.statuses[-1].reason) == (State.CANCELLED, "a stop; dropped it")
    idle = Searcher(run, Limits(), lambda goal: 5, 10.0)
    idle.tick("", 0, "dropped it")
    assert (idle.status.state, idle.status.reason) == (State.IDLE, "dropped it")


@pytest.mark.parametrize(
    ("position_m", "bearing_deg", "start_distance_m", "expected"),
    [
        ((5.0, 4.0, 0.4), 10.0, 6.4, "found the sofa 1.1 m ahead, 6.4 m from the start"),
        (None, -60.0, None, "found the sofa about 1.1 m to the right"),
    ],
)
def test_verified_arrival_reports_the_target(position_m, bearing_deg, start_distance_m, expected):
    run = Run()
    run.arrive()
    target = Target("sofa", True, 0.9, position_m, 1.14, bearing_deg, start_distance_m, (0, 0, 1, 1))
    run.decide("done", "verifier", target=target)
    status = run.statuses[-1]
    assert (status.state, status.reason, status.is_verified) == (State.DONE, expected, True)
    assert (status.confidence, status.position_m) == (0.9, position_m)
    run.searcher.start("find a bed", 0)
    assert (run.statuses[-1].is_verified, run.statuses[-1].position_m) == (False, None)


@pytest.mark.parametrize("action", [GIVE_UP, "move_ahead"])
def test_failed_search_reports_its_coverage(action):
    run = Run(max_steps=1)
    run.arrive()
    run.decide(action, "explorer", "a reason", searched_area_m2=33.7)
    run.arrive()
    assert run.ended(State.GAVE_UP, "; covered 34 m²")
    assert run.statuses[-1].explanation == "explorer: a reason"
    assert GIVE_UP not in [order.action for order in run.orders]


def test_missing_range_response_times_out():
    run = Run()
    run.arrive()
    run.searcher.on_ranges_requested(0)
    run.searcher.tick("", 3.0)
    assert run.ended(State.FAULT, "for a depth image")
