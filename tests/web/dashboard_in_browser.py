"""The dashboard in Chromium. `make test-browser` runs this; `make test` does not."""

import time
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect
from web import in_browser
from web.clients import served, sim_bundle_choosing, until
from web.in_browser import DEVICES, assert_accessible, link_of, press

from ring.mission.admission import LEASE_TIMEOUT_S
from ring.mission.status import State, Status
from ring.web.watch import NodeHealth

visit = in_browser.visit


@pytest.fixture(params=DEVICES)
def dashboard(request, visit, site):
    """A live page at each screen size, and the fake robot behind it."""
    running = site()
    page = visit(link_of(running.owner, "/dashboard"), request.param)
    expect(page.locator("#state")).to_have_text("Ready")
    return page, running.ring


def submit_goal(page, text):
    page.get_by_role("textbox", name="Goal").fill(text)
    page.keyboard.press("Enter")


def start_search(page, text="mug"):
    submit_goal(page, text)
    expect(page.locator("#state")).to_have_text("Searching")
    expect(page.locator("#go")).to_have_text("Go")


def expect_notice(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)
    expect(page.locator(selector)).to_be_in_viewport(ratio=1)


def set_node_fault(ring, node_name, message):
    ring.watch.hear_health([NodeHealth(node_name, "problem" if message else "ok", message, {})], 1e12)


def run_mission_clock(page, ring, duration_s):
    """Tick the mission logic for `duration_s`, or until the search ends."""
    deadline_s = time.monotonic() + duration_s
    while time.monotonic() < deadline_s and ring.watch.is_running:
        ring.tick()
        page.wait_for_timeout(50)


def test_page_is_not_live_and_rejects_goals_while_policy_node_is_suspended(dashboard):
    page, ring = dashboard
    set_node_fault(ring, "policy", "the policy node is suspended")
    expect(page.locator("#link")).to_have_text("Not responding")
    expect(page.locator("#state")).to_have_text("Last heard: ready")
    expect_notice(page, "#link-problem", "the policy node is suspended")
    submit_goal(page, "mug")
    expect_notice(page, "#goal-problem", "the goal was not sent")
    assert_accessible(page)
    set_node_fault(ring, "policy", "")
    expect(page.locator("#link")).to_have_text("Live")
    expect(page.locator("#goal-problem")).to_be_empty()
    assert ring.heard == []


def test_state_is_not_ready_while_another_node_has_fault(dashboard):
    page, ring = dashboard
    set_node_fault(ring, "camera", "no image")
    expect(page.locator("#state")).to_have_text("Not ready")
    expect(page.locator("#detail")).to_contain_text("no image")


def test_scene_description_is_shown_except_during_search(dashboard):
    page, ring = dashboard
    expect(page.locator("#scene-description")).to_be_hidden()
    ring.watch.scene_description = "This house has: <b>bed</b>, chair, coffee table, garbage can, sofa."
    expect_notice(page, "#scene-description", ring.watch.scene_description)
    assert_accessible(page)
    start_search(page)
    expect(page.locator("#scene-description")).to_be_hidden()


def test_rejected_goal_leaves_search_running_and_its_error_ends_with_next_search(dashboard):
    page, ring = dashboard
    start_search(page)
    submit_goal(page, "unicorn")
    expect(page.locator("#goal-problem")).to_contain_text("cannot look for 'unicorn'")
    expect(page.locator("#goal-problem")).to_be_in_viewport()
    run_mission_clock(page, ring, 0.5)
    expect(page.locator("#state")).to_have_text("Searching")
    expect(page.locator("#goal-problem")).not_to_be_empty()
    ring.watch.hear_status(Status(State.RUNNING, 2, "find a bed"))
    expect(page.locator("#goal-problem")).to_be_empty()


def test_unconfirmed_stop_warning_lasts_until_search_has_ended(dashboard):
    page, ring = dashboard
    start_search(page)
    page.route("**/stop", lambda route: route.abort())
    press(page, "Stop")
    expect_notice(page, "#stop-result", "NOT confirmed")
    page.wait_for_timeout(1500)
    assert "NOT confirmed" in page.locator("#stop-result").inner_text()
    run_mission_clock(page, ring, 30)  # the page no longer renews its lease
    expect_notice(page, "#stop-result", "no search is running")


def test_lost_response_error_is_removed_when_search_starts(dashboard):
    page, ring = dashboard
    page.route("**/goal", lambda route: route.abort())
    submit_goal(page, "mug")
    expect_notice(page, "#goal-problem", "may not have arrived")
    ring.watch.hear_status(Status(State.RUNNING, 1, "find a mug"))
    expect(page.locator("#goal-problem")).to_be_empty()


def test_repeated_goal_is_reported_and_continues_search(dashboard):
    page, ring = dashboard
    start_search(page)
    submit_goal(page, "find a cup")
    expect_notice(page, "#goal-problem", "already running")
    assert ring.watch.status.search == 1
    ring.stop_search()
    expect(page.locator("#goal-problem")).to_be_empty()


def test_stop_command_in_goal_box_stops_search(dashboard):
    page, _ = dashboard
    start_search(page)
    submit_goal(page, "halt")
    expect_notice(page, "#stop-result", "ring confirmed the stop.")
    expect(page.locator("#state")).to_have_text("Cancelled")


@pytest.mark.parametrize("key_names", [("Escape", "Enter"), ("Escape", "Enter", "Escape")])
def test_last_key_wins_while_stop_is_in_flight(dashboard, key_names):
    (page, ring), held_routes = dashboard, []
    start_search(page)
    page.get_by_role("textbox", name="Goal").fill("bed")
    page.route("**/stop", lambda route: held_routes.append(route), times=1)
    for key_name in key_names:
        page.keyboard.press(key_name)
    until(lambda: page.wait_for_timeout(10) or held_routes)
    held_routes[0].continue_()
    if key_names[-1] == "Enter":
        expect(page.locator("#headline")).to_have_text("Find a bed")
        expect(page.locator("#stop-result")).to_be_empty()
    page.wait_for_timeout(500)
    assert ring.heard == ["mug", "STOP", "bed" if key_names[-1] == "Enter" else "STOP"]
    assert ring.watch.is_running == (key_names[-1] == "Enter")
    expect(page.locator("#goal-problem")).to_be_empty()


@pytest.mark.parametrize("failure", ["closed", "offline", "suspended"])
def test_search_ends_when_page_is_lost(visit, site, failure):
    running = site()
    page, ring = visit(link_of(running.owner, "/dashboard")), running.ring
    expect(page.locator("#link")).to_have_text("Live")
    start_search(page)
    run_mission_clock(page, ring, LEASE_TIMEOUT_S + 1)
    assert ring.watch.is_running
    if failure == "closed":
        page.close()
    elif failure == "offline":
        page.context.set_offline(True)
    else:
        debugger = page.context.new_cdp_session(page)
        debugger.send("Debugger.enable")
        debugger.send("Debugger.pause")
    time.sleep(5)
    ring.tick()
    assert "unreachable" in ring.watch.status.reason


def test_detached_search_continues_after_page_closes(visit, site):
    running = site()
    page = visit(link_of(running.owner, "/dashboard"))
    expect(page.locator("#link")).to_have_text("Live")
    page.get_by_label("Keep searching if this page closes").check()
    start_search(page)
    expect(page.locator("#detach")).to_be_disabled()
    page.close()
    time.sleep(LEASE_TIMEOUT_S + 0.5)
    running.ring.tick()
    assert running.ring.watch.is_running


def test_a_confirmed_stop_is_not_shown_beside_a_later_search(visit, site):
    running = site()
    page = visit(link_of(running.owner, "/dashboard"))
    page.get_by_role("textbox", name="Goal").fill("mug")
    press(page, "Go")
    expect(page.locator("#state")).to_have_text("Searching")
    press(page, "Stop")
    expect(page.locator("#stop-result")).to_have_text("ring confirmed the stop.")
    running.ring.watch.hear_status(Status(State.RUNNING, 2, "<b>someone else's</b>"))
    expect(page.locator("#headline")).to_have_text("<b>someone else's</b>")
    expect(page.locator("#stop-result")).to_be_empty()


def test_a_goal_that_the_network_held_back_does_not_outlast_a_stop(visit, site):
    running, held = site(), []
    page = visit(link_of(running.owner, "/dashboard"))
    page.route("**/goal", lambda route: held.append(route))
    expect(page.locator("#link")).to_have_text("Live")
    page.get_by_role("textbox", name="Goal").fill("mug")
    press(page, "Go")
    press(page, "Stop")
    expect(page.locator("#stop-result")).to_have_text("ring confirmed the stop.")
    with page.expect_response("**/goal") as response:
        held[0].continue_()
    assert response.value.status == 409
    assert running.ring.heard == ["STOP"]


def test_a_phone_that_wakes_does_not_call_what_it_last_saw_live(visit, site):
    page = visit(link_of(site().owner, "/dashboard"))
    expect(page.locator("#link")).to_have_text("Live")
    page.route("**/api/robot", lambda route: route.abort())
    page.evaluate("const asleep = performance.now(); performance.now = () => asleep; null")
    expect(page.locator("#link")).to_contain_text("No link")


@contextmanager
def suspended(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


@pytest.mark.parametrize("device", DEVICES)
def test_a_simulated_robot_is_sent_off_and_stopped_and_silence_shows(visit, device, tmp_path):
    bundle = sim_bundle_choosing(tmp_path / "turner", "rotate_left", "rotate_left_small")
    robot = {"phone": "locobot", "desktop": "stretch_two_cameras"}[device]
    with served(
        "demo", "--serve", "--no-supervisor", "--robot", robot, "--policy", bundle, cwd=tmp_path
    ) as demo:
        page, owner = visit(demo.link("Dashboard"), device), demo.client("Dashboard")
        state, link, result = (page.locator(name) for name in ("#state", "#link", "#stop-result"))
        expect(state).to_have_text("Ready")
        assert_accessible(page)
        page.get_by_role("textbox", name="Goal").fill("unicorn")
        press(page, "Go")
        expect(page.locator("#goal-problem")).to_contain_text("knows only")

        page.get_by_role("textbox", name="Goal").fill("bed")
        press(page, "Go")
        expect(page.locator("#headline")).to_have_text("Find a bed")
        expect(page.locator("#cameras img")).to_have_count(1 + (device == "desktop"))
        expect(page.locator("#odds .chosen")).to_have_count(1)
        owner.robot_once(lambda robot: robot["base"]["turn_deg_s"] > 3)
        assert_accessible(page)
        page.locator("#health li").last.scroll_into_view_if_needed()
        expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
        press(page, "Stop")
        expect(result).to_have_text("ring confirmed the stop.")
        expect(state).to_have_text("Cancelled")
        owner.robot_once(lambda robot: abs(robot["base"]["turn_deg_s"]) < 0.5)

        press(page, "Go")  # the same text
        expect(state).to_have_text("Searching")
        expect(result).to_be_empty()
        page.keyboard.press("Escape")
        expect(state).to_have_text("Cancelled")

        server = psutil.Process(demo.process.pid)
        policy = [child for child in server.children() if "policy" in child.cmdline()]
        cases = ((policy, "Not responding"), (server.children(), "Stale for"), ([server], "No link for"))
        for silent, words in cases:
            with suspended(silent):
                expect(link).to_contain_text(words)
                expect(state).to_contain_text("Last heard")
                press(page, "Stop")
                expect(result).to_contain_text("NOT confirmed")
                assert_accessible(page)
            expect(link).to_have_text("Live")
