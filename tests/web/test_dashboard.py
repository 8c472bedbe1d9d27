import base64
import io
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from web.clients import until

from ring.mission.messages import Capture, Decided
from ring.mission.observation import Target
from ring.mission.status import State, Status
from ring.motion.guard import overhead
from ring.motion.guard.memory import GroundMap
from ring.motion.guard.shape import placed
from ring.motion.pose import Pose
from ring.motion.state import STOP, BaseState
from ring.policy import preprocess
from ring.web.watch import STALE_S, NodeHealth, RobotWatch


def send(running, goal="mug"):
    return running.owner.ask("POST", "/api/robot/goal", {"goal": goal})


def stop(running):
    return running.owner.ask("POST", "/api/robot/stop")


def test_repeated_goal_continues_running_search_and_restarts_after_stop(site):
    running = site()
    responses = [send(running), send(running, " Find a cup ")]
    stop(running)
    responses.append(send(running))
    assert [(response["search"], response["outcome"]) for response in responses] == [
        (1, "started"),
        (1, "already_running"),
        (2, "started"),
    ]


def test_goal_is_reported_withdrawn_when_stop_precedes_its_reply(site):
    running = site()
    ring, running.ring.is_deaf, running.remote.goal_timeout_s = running.ring, True, 1.0
    with ThreadPoolExecutor(1) as page:
        pending = page.submit(send, running)
        until(lambda: ring.heard)
        ring.is_deaf = False
        assert stop(running).status == 200
        assert send(running, "bed").status == 200
        assert pending.result().status == 409
    assert ring.heard == ["mug", "STOP", "bed"]  # no empty goal, which would cancel the later search


def test_stop_command_as_goal_stops_search_and_invalid_goal_does_not(site):
    running = site()
    send(running)
    assert [send(running, text).status for text in ("unicorn", "not the mug")] == [422, 422]
    assert running.ring.watch.is_running
    assert send(running, "Wait!")["outcome"] == "stopped"
    assert running.ring.watch.status.state is State.CANCELLED


def test_goal_delayed_on_network_is_rejected_after_stop_from_another_client(site):
    running = site()
    sent_s = running.owner.ask("GET", "/api/robot")["time_s"]
    running.ring.stop_search()
    response = running.owner.ask("POST", "/api/robot/goal", {"goal": "mug", "sent_s": sent_s})
    assert (response.status, running.ring.watch.status.search) == (409, 0)


def test_link_is_stale_and_goal_is_rejected_while_policy_node_is_suspended(site):
    running = site()
    running.ring.watch.hear_health([NodeHealth("policy", "problem", "it is suspended", {})], 1e12)
    robot = running.owner.ask("GET", "/api/robot")
    assert (robot["link"], robot["policy_fault"], send(running).status) == ("stale", "it is suspended", 503)


def test_a_goal_that_a_stop_overtook_on_the_network_never_reaches_ring(site):
    running = site()
    owner = running.owner
    goal = {"goal": "mug", "stops": owner.ask("GET", "/api/robot")["stops"]}
    stop(running)
    assert owner.ask("POST", "/api/robot/goal", goal).status == 409
    goal["stops"] = owner.ask("GET", "/api/robot")["stops"]
    assert owner.ask("POST", "/api/robot/goal", goal).status == 200
    assert running.ring.heard == ["STOP", "mug"]


def test_what_ring_does_not_confirm_is_not_claimed_and_is_cancelled_by_the_other_way(site):
    running = site()
    running.ring.is_deaf, running.remote.goal_timeout_s, running.remote.stop_timeout_s = True, 0.05, 0.05
    assert send(running).status == 504
    answer = stop(running)
    assert answer.status == 504 and "may still be moving" in answer["detail"]
    assert running.ring.heard == ["mug", "", "STOP", ""]


def test_a_goal_is_refused_unless_ring_can_start_on_it_now(site):
    running = site()
    watch = running.ring.watch
    assert [send(running, text).status for text in ("", " \n", "mug\0", "x" * 501)] == [422] * 4
    watch.hear_status(Status(State.STARTING, reason="no camera"))
    assert "no camera" in send(running)["detail"]
    watch.hear_status(Status(State.IDLE))
    assert "cannot look for 'unicorn'" in send(running, "unicorn")["detail"]
    watch.health_s = time.monotonic() - STALE_S
    assert (send(running).status, running.owner.ask("GET", "/api/robot")["link"]) == (503, "stale")
    assert running.ring.heard == ["unicorn"]


def test_the_server_stops_its_own_search_as_it_ends_and_nobody_elses(site):
    for is_replaced in (False, True):
        running = site()
        send(running)
        if is_replaced:
            running.ring.watch.hear_status(Status(State.RUNNING, 2, "bed"))
        running.close()
        assert running.ring.heard == ["mug"] + ["STOP"] * (not is_replaced)


def test_the_picture_is_the_policys_own_and_belongs_to_the_decision(site):
    running = site()
    watch, owner = running.ring.watch, running.owner
    first, second = np.random.default_rng(0).integers(0, 256, (2, 40, 70, 3), np.uint8)

    def shown():
        return np.asarray(Image.open(io.BytesIO(owner.ask("GET", "/api/robot/cameras/0").body)))

    def decided(step):
        return Decided(Capture(1, step), "done", {"done": 1.0}, 0.01, 32, "pad")

    assert owner.ask("GET", "/api/robot/cameras/0").status == owner.ask("GET", "/api/robot/map").status == 404
    watch.hear_decision(decided(0))
    watch.hear_frame(0, Capture(1, 0).label, lambda: first)
    watch.hear_frame(0, Capture(1, 1).label, lambda: second)
    assert np.array_equal(shown(), preprocess.resize(first, 32, "pad"))
    watch.hear_decision(decided(1))
    assert np.array_equal(shown(), preprocess.resize(second, 32, "pad"))
    assert owner.ask("GET", "/api/robot/cameras/-1").status == 404
    robot = owner.ask("GET", "/api/robot")
    assert robot["camera"]["step"] == robot["decision"]["step"] == 2
    assert robot["health"][0]["figures"] == {"inference_s": None}

    watch.hear_overhead(overhead.Overhead((1.0, 2.0), 0.05, np.array([[-1, 0, 100]], np.int8)), 0.0)
    grid = owner.ask("GET", "/api/robot/map")
    assert (grid["width"], base64.b64decode(grid["cells"])) == (3, bytes([255, 0, 100]))


def test_the_path_is_the_latest_searchs_and_is_bounded_and_a_restart_clears_all():
    watch = RobotWatch()
    assert watch.link(0.0) == "absent"
    watch.hear_status(Status(State.RUNNING, 1, "mug"))
    for step in range(3000):
        watch.hear_base(BaseState(0.0, Pose(step / 10), STOP), 0.0)
    assert len(watch.path) <= 1000 and (watch.path[0], watch.path[-1]) == ((0, 0), (299.9, 0))
    watch.hear_status(Status(State.RUNNING, 2, "bed"))
    assert not watch.path and watch.base
    watch.hear_status(Status())
    assert not watch.base


@given(
    st.builds(Pose, st.floats(-50, 50), st.floats(-50, 50), st.floats(-4, 4)),
    st.floats(-2.8, 2.8),
    st.floats(-2.8, 2.8),
)
def test_an_obstacle_is_drawn_where_it_stands_and_over_the_floor(pose, ahead_m, left_m):
    point = np.array([[ahead_m, left_m]])
    patch = GroundMap().get_patch(pose, overhead.REACH_M, 0.0)
    patch.is_free[:] = True
    drawn = overhead.draw_overhead(patch, placed(point, pose))
    ((row, column),) = np.argwhere(drawn.cells != overhead.FLOOR)
    centre_m = np.array(drawn.corner_m) + (np.array([column, row]) + 0.5) * drawn.cell_m
    assert drawn.cells[row, column] == overhead.OBSTACLE
    assert np.abs(centre_m - placed(point, pose)[0]).max() <= drawn.cell_m / 2 + 1e-9


def test_dashboard_serves_boxes_target_and_only_the_current_search_map(site):
    running = site()
    watch, owner = running.ring.watch, running.owner
    target = Target("mug", True, 0.9, (1.0, 2.0, 0.5), 1.0, 0.0, 2.2, (0.25, 0.5, 0.75, 0.9))
    decision = Decided(Capture(1, 0), "done", {}, 0.01, 128, "stretch", source="verifier", target=target)
    watch.hear_status(Status(State.RUNNING, 1, "find a mug"))
    watch.hear_decision(replace(decision, detections=(target.detection,)))
    watch.hear_frame(0, decision.capture.label, lambda: np.zeros((128, 128, 3), np.uint8))
    watch.on_search_map(overhead.Overhead((1.0, 2.0), 0.05, np.array([[0, 100]], np.int8)))

    pixels = np.asarray(Image.open(io.BytesIO(owner.ask("GET", "/api/robot/cameras/0").body)))
    assert pixels[90, 32].any() and not pixels[90, 64].any()
    served = owner.ask("GET", "/api/robot")["decision"]
    assert (served["source"], served["target"]["position_m"]) == ("verifier", [1.0, 2.0, 0.5])
    assert base64.b64decode(owner.ask("GET", "/api/robot/search-map")["cells"]) == bytes([0, 100])
    watch.hear_status(Status(State.RUNNING, 2, "find a bed"))
    assert owner.ask("GET", "/api/robot/search-map").status == 404
