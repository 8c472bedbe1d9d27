"""The assistant in Chromium. `make test-browser` runs this; `make test` does not."""

import re
from contextlib import closing

import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from web.clients import DESK_PHOTOS, photo, served, sim_bundle_choosing, until
from web.fake_detector import FAR_LEFT, NEAR, make_photo

from ring.cli import main
from ring.web.worker import Worker

DEVICES = {
    "phone": {"viewport": {"width": 375, "height": 553}, "has_touch": True, "color_scheme": "dark"},
    "desktop": {"viewport": {"width": 1360, "height": 860}},
}
# Headless Chromium has no voices.
LISTEN = "window.spoken = []; speechSynthesis.speak = (words) => spoken.push(words.text)"

expect.set_options(timeout=120_000)


@pytest.fixture
def visit(browser):
    """Any error in the page, breach of its content policy or request to another site fails the test."""
    faults, pages = [], []

    def open_page(link, device="phone"):
        pages.append(page := browser.new_page(**DEVICES[device]))
        origin = re.match(r"http://[^/]*", link)[0]
        page.set_default_timeout(120_000)
        page.add_init_script(LISTEN)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Failed to load" in message.text or faults.append(message.text))
        page.on("request", lambda request: origin in request.url or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(link)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def link_of(client, path="/"):
    return f"http://127.0.0.1:{client.port}{path}#token={client.token}"


def assert_accessible(page):
    options = {"resultTypes": ["violations"], "preload": False}
    assert [
        (v["id"], v["nodes"][0]["html"]) for v in Axe().run(page, options=options).response["violations"]
    ] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def begin(page, goal="mug"):
    page.get_by_label("What shall we find?").fill(goal)
    press(page, "Start")


def shoot(page, data):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=re.compile("Take .* photo")).click()
    chooser.value.set_files({"name": "image.jpg", "mimeType": "image/jpeg", "buffer": data})


def expect_step(page, number):
    expect(page.locator("#count")).to_have_text(f"Step {number} of 100")


@pytest.mark.skipif(not DESK_PHOTOS, reason="the shared photos are not here")
@pytest.mark.parametrize("device", DEVICES)
def test_a_whole_walk_with_real_photos_is_spoken_saved_and_replayed(visit, device, tmp_path, capsys):
    with served("serve", "--policy", "sim", "--detector", "none", cwd=tmp_path) as server:
        page = visit(server.link("Assistant"), device)
        press(page, "mug")
        assert "token" not in page.url
        assert_accessible(page)
        press(page, "Read aloud")
        page.get_by_role("switch").check()
        page.route(
            "**/walks", lambda route: route.continue_(post_data=route.request.post_data_json | {"seed": 0})
        )
        assert_unobscured(page, "#goal", "#begin")
        press(page, "Start")
        expect(page.get_by_role("heading", name="Find a mug")).to_be_focused()
        assert_accessible(page)

        shown = []
        while page.locator("#shoot").is_visible():
            expect(page.locator("#shoot")).to_be_in_viewport(ratio=1)
            shoot(page, DESK_PHOTOS[len(shown) % 10].read_bytes())
            expect_step(page, len(shown) + 1)
            shown.append(page.locator("#what").inner_text())
            if len(shown) == 1:
                page.get_by_text("How sure is it?").click()
                assert_accessible(page)
        assert shown[-1] == "It may be here" or (len(shown), shown[-1]) == (100, "Not found")
        assert page.evaluate("spoken.at(-1)") == page.get_by_role("status").inner_text()
        assert page.evaluate("spoken.at(-1)").startswith(f"Step {len(shown)}. {shown[-1]}.")
        assert_accessible(page)

        assert main(["replay", page.locator("#saved").inner_text().removeprefix("Saved as ")]) == 0
        replayed = re.findall(r"\.png +(\w+)", capsys.readouterr().out)
        assert len(replayed) == len(shown)
        for action, words in zip(replayed[:99], shown, strict=False):
            assert {"move_ahead": "forward", "done": "may be here"}.get(
                action, (action + "_").split("_")[1]
            ) in words
        press(page, "Start again")
        expect(page.get_by_role("heading", name="What shall we find?")).to_be_focused()


def test_a_walk_survives_mistakes_a_reload_and_a_lost_answer_but_not_idleness(visit, site):
    running = site()
    page, alert = visit(link_of(running.guest)), "#problem"
    begin(page, "<img src=x> unicorn")
    expect(page.locator(alert)).to_contain_text("cannot look for '<img src=x> unicorn'")
    begin(page)
    shoot(page, b"not a photo")
    expect(page.locator(alert)).to_contain_text("not a photo")
    assert_accessible(page)
    shoot(page, photo(1, "HEIF"))
    expect_step(page, 1)

    def lose_the_answer(route):
        route.fetch(post_data=photo(2))
        route.abort()

    page.route("**/steps/2?*", lose_the_answer, times=1)
    shoot(page, photo(2))
    expect_step(page, 2)
    expect(page.locator(alert)).to_be_empty()
    page.reload()
    expect_step(page, 2)
    expect(visit(link_of(running.guest)).locator("#start")).to_be_visible()  # another visitor
    page.get_by_role("button", name="Undo step").dblclick(delay=40)
    expect(page.locator("#undo")).to_be_enabled()
    expect_step(page, 1)
    assert page.evaluate("spoken") == []

    running.clock.now_s += 3600
    shoot(page, photo(2))
    expect(page.locator(alert)).to_contain_text("expired")
    expect(page.locator("#start")).to_be_visible()


def test_without_the_right_token_each_page_says_what_to_do(visit, site):
    guest = site().guest
    page = visit(link_of(guest._replace(token="old")))
    expect(page.get_by_role("heading", name="Scan the code to begin")).to_be_visible()
    assert_accessible(page)
    page.goto(link_of(guest))
    expect(page.locator("#start")).to_be_visible()

    page = visit(link_of(guest, "/dashboard"))
    expect(page.locator("#link")).to_have_text("Locked")
    press(page, "Stop")
    expect(page.locator("#stop-result")).to_contain_text("NOT confirmed")
    assert_accessible(page)


def assert_unobscured(page, *selectors):
    """Each element is wholly inside the viewport, and nothing covers its top or bottom edge."""
    is_topmost = """(element) => {
        const { left, width, top, bottom } = element.getBoundingClientRect();
        const x = left + width / 2;
        return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(x, y)));
    }"""
    for selector in selectors:
        assert page.locator(selector).evaluate(is_topmost), selector


def expect_error(page, text):
    expect(page.locator("#problem")).to_contain_text(text)
    assert_unobscured(page, "#problem")


def expect_no_instruction(page, title):
    expect(page.locator("#what")).to_have_text(title)
    expect(page.locator("#advice")).not_to_have_class("walking")
    expect(page.locator("#reasons")).to_be_hidden()
    expect(page.locator("#announcement")).to_contain_text(title)
    assert_unobscured(page, "#what", "#how", "#shoot")


def get_walk_path(page):
    return "/api/walks/" + page.evaluate("sessionStorage.getItem('ring walk')")


def expect_steps_from_photos(page, client, photo_numbers):
    """The walk equals a new one with the same seed and these photos, and its last instruction is shown."""
    expect(page.locator("#advice")).to_have_class("walking")
    expect_step(page, len(photo_numbers))
    actual = client.ask("GET", get_walk_path(page))
    reference_walk = client.start(seed=actual["seed"])
    for step_number, photo_number in enumerate(photo_numbers, 1):
        expected = client.step(reference_walk, step_number, photo(photo_number))["steps"]
    for actual_step, expected_step in zip(actual["steps"], expected, strict=True):
        assert actual_step["probabilities"] == pytest.approx(expected_step["probabilities"], rel=1e-4)
    expect(page.locator("#what")).to_have_text(expected[-1]["instruction"].split(". ")[0])
    expect(page.locator("#problem")).to_be_empty()
    assert_unobscured(page, "#arrow", "#what", "#how", "#shoot")


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def open_walk(visit, device):
    """Open a saved walk that has taken one step, with photo 1."""

    def open_page(client):
        page = visit(link_of(client), device)
        page.get_by_role("switch").check()
        begin(page)
        shoot(page, photo(1))
        expect_step(page, 1)
        return page

    return open_page


def test_previous_arrow_is_not_restored_after_failed_photo_undo_or_reload(open_walk, site):
    guest = site().guest
    page = open_walk(guest)
    press(page, "Read aloud")
    page.get_by_text("How sure is it?").click()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    shoot(page, b"not a photo")
    expect_error(page, "not a photo")
    expect_no_instruction(page, "No instruction")
    assert re.search("not a photo.*Stay where you are", page.evaluate("spoken.at(-1)"))
    assert_accessible(page)

    shoot(page, photo(2))
    expect_steps_from_photos(page, guest, [1, 2])
    press(page, "Undo step")
    expect_no_instruction(page, "Step undone")
    assert page.evaluate("spoken.at(-1)").startswith("Step undone. Go back")
    page.reload()
    expect_no_instruction(page, "Take the next photo")

    page.route("**/steps/1", lambda route: route.abort())
    press(page, "Undo step")
    expect_error(page, "does not answer")
    expect_no_instruction(page, "Take the next photo")


def test_conflict_does_not_show_instruction_for_another_photo(open_walk, site):
    guest = site().guest
    page = open_walk(guest)
    guest.step(get_walk_path(page), 2, photo(2))  # as from a duplicated tab
    shoot(page, photo(3))
    expect_error(page, "another tab")
    expect_no_instruction(page, "No instruction")
    shoot(page, photo(3))
    expect_steps_from_photos(page, guest, [1, 2, 3])


def upload_without_response(page, data):
    """The server accepts `data`, but the page gets no response to the upload or to its next request."""

    def drop_response(route):
        route.fetch(post_data=data)
        page.route("**/walks/*", lambda route: route.abort(), times=1)
        route.abort()

    page.route("**/steps/*", drop_response, times=1)
    shoot(page, data)
    expect_error(page, "does not answer")
    expect_no_instruction(page, "No instruction")


def test_step_that_was_never_displayed_is_replaced_or_undone(open_walk, site):
    guest = site().guest
    page = open_walk(guest)
    upload_without_response(page, photo(2))
    shoot(page, photo(3))
    expect_steps_from_photos(page, guest, [1, 3])

    upload_without_response(page, photo(4))
    press(page, "Undo step")
    expect_no_instruction(page, "Step undone")
    assert len(guest.ask("GET", get_walk_path(page))["steps"]) == 1


def test_reload_during_inference_shows_that_photos_instruction(open_walk, site, worker):
    guest = site().guest
    page = open_walk(guest)
    walk_path, process = get_walk_path(page), psutil.Process(worker._process.pid)
    process.suspend()
    try:
        shoot(page, photo(2))
        until(lambda: guest.ask("GET", walk_path)["is_busy"])
        page.reload()
        expect(page.locator("#what")).to_have_text("Looking…")
    finally:
        process.resume()
    expect_steps_from_photos(page, guest, [1, 2])


@pytest.mark.parametrize("failing_request", ["**/api/assistant", "**/api/walks/*"])
def test_failed_request_on_reload_keeps_walk(open_walk, site, failing_request):
    page = open_walk(site().guest)
    page.route(failing_request, lambda route: route.abort(), times=1)
    page.reload()
    expect_error(page, "does not answer")
    expect(page.locator("#start")).to_be_hidden()
    assert_unobscured(page, "#retry")
    assert_accessible(page)
    press(page, "Try again")
    expect_step(page, 1)
    expect_no_instruction(page, "Take the next photo")


def test_wrong_link_and_rejected_goal_show_their_reason(visit, device, site):
    guest = site().guest
    expect_error(visit(link_of(guest).partition("#")[0], device), "no token")
    expect_error(visit(link_of(guest._replace(token="old")), device), "from an earlier run")
    page = visit(link_of(guest), device)
    begin(page, "unicorn")
    expect_error(page, "cannot look for 'unicorn'")
    assert_unobscured(page, "#goal")


def test_worker_crash_is_reported_to_every_walk(open_walk, site, endless_bundle):
    with closing(Worker(endless_bundle, 120)) as worker:
        guest = site(worker).guest
        pages = [open_walk(guest), open_walk(guest)]
        worker._process.kill()
        for page in pages:
            shoot(page, photo(2))
            expect_error(page, "crashed")
            expect(page.locator("#start")).to_be_visible()


def expect_box_on_photo(page, expected_box):
    image = page.locator("#preview img")
    expect(image).to_have_js_property("naturalWidth", 300)
    frame, box = image.bounding_box(), page.locator("#box").bounding_box()
    left, top = (box["x"] - frame["x"]) / frame["width"], (box["y"] - frame["y"]) / frame["height"]
    right, bottom = left + box["width"] / frame["width"], top + box["height"] / frame["height"]
    assert (left, top, right, bottom) == pytest.approx(expected_box, abs=0.02)
    assert_unobscured(page, "#preview", "#arrow", "#what", "#how", "#target")


def test_page_draws_box_points_to_target_and_shows_verified_arrival(visit, device, site, detector_worker):
    page = visit(link_of(site(detector_worker).guest), device)
    press(page, "Read aloud")
    begin(page)
    shoot(page, make_photo(FAR_LEFT))
    expect(page.locator("#what")).to_have_text("Turn left")
    expect_box_on_photo(page, FAR_LEFT)
    assert page.evaluate("spoken.at(-1)").endswith("mug, 25 degrees to your left.")
    page.get_by_text("How sure is it?").click()
    expect(page.locator("#decision-reason")).to_contain_text("confidence is 90%")
    assert_accessible(page)

    shoot(page, make_photo(NEAR))
    expect(page.locator("#what")).to_have_text("You have arrived")
    page.reload()
    expect(page.locator("#advice")).to_have_class("done")
    expect_box_on_photo(page, NEAR)

    press(page, "Undo step")
    expect_no_instruction(page, "Step undone")
    expect(page.locator("#preview")).to_be_hidden()
    expect(page.locator("#target")).to_be_empty()


def test_page_does_not_say_arrived_without_detector(visit, site, tmp_path):
    with closing(Worker(sim_bundle_choosing(tmp_path / "done", "done"), 120)) as worker:
        page = visit(link_of(site(worker).guest))
        begin(page)
        shoot(page, photo(1))
        expect(page.locator("#advice")).to_have_class("unverified")
        expect(page.locator("main")).not_to_contain_text("arrived")
