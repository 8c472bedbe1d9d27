import base64
import io
import time

import psutil
from PIL import Image
from web.clients import served, sim_bundle_choosing

from ring.motion.guard.overhead import FLOOR, OBSTACLE
from ring_sim.benchmark import benchmark_task
from ring_sim.cli.demo import SHORT_EPISODE


def test_the_demo_is_watched_sent_off_twice_and_stopped_over_http(tmp_path):
    bundle = sim_bundle_choosing(tmp_path / "turner", "rotate_left", "rotate_left_small")
    with served(
        "demo", "--serve", "--no-supervisor", "--robot", "locobot", "--policy", bundle, cwd=tmp_path
    ) as demo:
        owner = demo.client("Dashboard")
        owner.robot_once(lambda robot: robot["link"] == "live" and robot["status"]["state"] == "idle")
        assert owner.ask("POST", "/api/robot/goal", {"goal": "Couch"})["goal"] == "find a sofa"
        assert owner.ask("POST", "/api/robot/stop").body == {"confirmed": True}
        assert owner.ask("POST", "/api/robot/goal", {"goal": "Couch"})["search"] == 2

        assert owner.ask("POST", "/api/robot/goal", {"goal": "sofa"})["outcome"] == "already_running"
        assert owner.ask("POST", "/api/robot/goal", {"goal": "unicorn"}).status == 422

        robot = owner.robot_once(
            lambda robot: robot["camera"] and robot["map_revision"] and robot["base"]["yaw_deg"] > 3
        )
        assert robot["decision"]["probabilities"].keys() == {"rotate_left", "rotate_left_small"}
        assert {"camera", "policy", "controller"} < {node["node"] for node in robot["health"]}
        assert len(robot["footprint"]) >= 4
        picture = Image.open(io.BytesIO(owner.ask("GET", "/api/robot/cameras/0").body))
        assert picture.size == (robot["camera"]["size_px"],) * 2
        owner.robot_once(
            lambda _: {FLOOR, OBSTACLE} < set(base64.b64decode(owner.ask("GET", "/api/robot/map")["cells"]))
        )

        assert owner.ask("POST", "/api/robot/stop").body == {"confirmed": True}
        robot = owner.robot_once(lambda robot: robot["status"]["state"] != "running")
        assert robot["status"]["reason"] == "a stop was requested"


def test_served_demo_is_ready_when_announced_lists_objects_and_recovers_from_suspension(tmp_path):
    def is_healthy(robot):
        return robot["link"] == "live" and all(node["level"] != "problem" for node in robot["health"])

    bundle = sim_bundle_choosing(tmp_path / "turner", "rotate_left")
    with served(
        "demo", "--serve", "--no-supervisor", "--robot", "locobot", "--policy", bundle, cwd=tmp_path
    ) as demo:
        owner = demo.client("Dashboard")
        robot = owner.ask("GET", "/api/robot").body
        assert is_healthy(robot)
        assert robot["status"]["state"] == "idle"
        assert benchmark_task("locobot", SHORT_EPISODE).goal.name in robot["scene_description"]

        server = psutil.Process(demo.process.pid)
        processes = [server, *server.children()]
        try:
            for process in processes:
                process.suspend()
            time.sleep(23)  # longer than Fast DDS's lease of 20 s
        finally:
            for process in processes:
                process.resume()
        time.sleep(5)  # for the faults of the suspension to be reported and cleared
        owner.robot_once(is_healthy)
        assert owner.ask("POST", "/api/robot/goal", {"goal": "sofa"})["outcome"] == "started"
        assert owner.robot_once(lambda robot: robot["status"]["step"] > 1)["status"]["state"] == "running"
