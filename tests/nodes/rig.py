"""Real nodes in real processes, started by `ring up`, and a probe that speaks the public interface."""

import itertools
import json
import math
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import psutil
import yaml
from geometry_msgs.msg import Twist
from std_srvs.srv import Trigger

from ring.mission.status import State
from ring.motion.actions import Motion
from ring.motion.state import STOP
from ring.nodes import convert, topics
from ring.nodes.client import EVERY_STATUS, SearchClient
from ring.stack.launcher import end_processes, start_process
from ring.stack.settings import SIMULATOR, Settings
from ring.stack.signals import StopSignals
from ring_sim.benchmark import benchmark_task
from ring_sim.robot.drivers import DRIVERS
from ring_sim.robot.mishaps import MISHAP, Mishap
from ring_sim.robot.world import TRUTH

RING = str(Path(sys.executable).with_name("ring"))
_GOALS = ("mug", "bed", "sofa", "vase", "apple", "bowl", "toilet", "laptop")  # a repeated text is ignored


def twist_topic(name):
    return topics.Topic(name, Twist, topics.NEWEST, convert.twist, convert.velocity)


def get_profile_name(robot):
    """The profile that the owner of the simulated `robot` would name, were it hardware."""
    return f"{robot}_mast" if robot.startswith("locobot") else robot


@cache
def open_floor_seed(robot):
    """A benchmark episode that starts with room to turn, and to drive a metre."""
    for seed in range(100):
        task = benchmark_task(robot, seed)
        body = replace(task.embodiment, width_m=0.9, length_m=0.9)
        if not task.scene.collides(body, task.start) and task.scene.moved(body, task.start, Motion(1.0)):
            return seed
    raise LookupError(f"no episode gives {robot} open floor")


class Rig:
    def __init__(self, cleanup, folder, bundles):
        self._cleanup, self._folder, self._bundles = cleanup, folder, bundles
        self._goals, self._namespace = itertools.cycle(_GOALS), ""
        self.probe = SearchClient(StopSignals())
        self.statuses, self.velocities, self.track, self.verdicts = [], [], [], []
        self.results = []
        self.moved_s = (
            self.zeroed_s
        ) = -math.inf  # when the latest command to move came, and the zero after it
        self.driver, self.patience_s, self.head_haste = None, 120, 1.0

    def command(self, *arguments, **options):
        process = subprocess.Popen([RING, *arguments], text=True, **options)
        self._cleanup.callback(end_processes, [process])
        return process

    def config(self, silence_s=3, **sections):
        """By default for a busy computer."""
        file = self._folder / "profile.yaml"
        file.write_text(
            yaml.safe_dump({"limits": {"silence_s": silence_s, "blocked_steps": 1000}} | sections)
        )
        return str(file)

    def doctor(self, robot, *flags, **sections):
        """Its checks."""
        options = ["--policy", self._bundles("done"), "--config", self.config(**sections), *flags]
        options += ["--detector", "none"]
        process = self.command("doctor", get_profile_name(robot), "--json", *options, stdout=subprocess.PIPE)
        self.until(lambda: process.poll() is not None)
        report = json.loads(process.stdout.read())
        assert report["ok"] == (process.returncode == 0) == all(check["ok"] for check in report["checks"])
        return report["checks"]

    def start_driver(self, robot, namespace=""):
        """A simulated robot that keeps real time, as hardware does."""
        self.driver = start_process(
            SIMULATOR, Settings(robot, namespace=namespace, seed=open_floor_seed(robot))
        )
        self._cleanup.callback(end_processes, [self.driver])
        self._follow(robot, namespace)

    def launch(self, robot, action, *flags, **sections):
        if robot == "go1" and "--sim" not in flags:  # on open floor, where it has room for an unobserved turn
            sections.setdefault("guard", {"start_clearance_m": 0.3})
        options = ["--policy", self._bundles(action), "--config", self.config(**sections)]
        options += [] if "--supervisor" in flags else ["--no-supervisor"]  # it would overrule `action`
        self.statuses.clear()
        self.results.clear()
        robot = robot if "--sim" in flags else get_profile_name(robot)
        self.launcher = self.command("up", robot, *options, "--namespace", self._namespace, *flags)

    def up(self, robot, action, *flags, namespace="", **sections):
        """Without --sim, the nodes run as on hardware."""
        if "--sim" in flags:
            self._follow(robot, namespace)
        elif not self.driver:
            self.start_driver(robot, namespace)
        self.launch(robot, action, *flags, **sections)
        self.until(lambda: self.track)
        self.until_state(State.IDLE)
        self.nodes = {node.cmdline()[-2]: node for node in psutil.Process(self.launcher.pid).children()}

    def here(self, topic):
        return replace(topic, name=f"{self._namespace}/{topic.name}")

    def _follow(self, robot, namespace):
        self._namespace = namespace
        self.velocity_topic = self.here(twist_topic(DRIVERS[robot].velocity_topic))
        self.send = self.here(topics.GOAL).publisher(self.probe)
        self._send_mishap = self.probe.create_publisher(
            MISHAP.message_type, self.here(MISHAP).name, MISHAP.qos
        )
        self.here(topics.STATUS).subscribe(self.probe, self.statuses.append, EVERY_STATUS)
        self.here(topics.VERDICT).subscribe(self.probe, self.verdicts.append)
        self.here(topics.STEP_RESULT).subscribe(self.probe, self.results.append)
        self.here(TRUTH).subscribe(self.probe, self.track.append)
        self.velocity_topic.subscribe(self.probe, self._on_velocity, topics.QUEUED)

    def _on_velocity(self, velocity):
        if velocity != STOP:
            self.moved_s = time.monotonic()
        elif self.zeroed_s < self.moved_s:
            self.zeroed_s = time.monotonic()
        self.velocities.append(velocity)

    def mishap(self, **mishap):
        self.until(self._send_mishap.get_subscription_count)
        self._send_mishap.publish(MISHAP.encode(Mishap(head_haste=self.head_haste, **mishap)))

    def until(self, is_met):
        assert self.probe.wait(is_met, self.patience_s), (self.statuses[-3:], self.verdicts[-1:])

    def until_state(self, state):
        self.until(lambda: self.statuses and self.statuses[-1].state is state)
        return self.statuses[-1]

    def until_ended(self):
        self.until(lambda: self.statuses and self.statuses[-1].is_final)
        return self.statuses[-1]

    def until_verdict(self, is_awaited):
        """Several in a row, so that every node has heard it."""
        self.verdicts.clear()
        self.until(
            lambda: len(self.verdicts) > 4 and all(is_awaited(beat.problem) for beat in self.verdicts[-4:])
        )

    def until_healthy(self):
        self.until_verdict(lambda problem: not problem)

    def listen(self, seconds):
        self.probe.wait(lambda: False, seconds)

    def client(self, service, service_type=Trigger):
        client = self.probe.create_client(service_type, service)
        self.until(client.service_is_ready)
        return client

    def call(self, service, service_type=Trigger, **request):
        answer = self.client(service, service_type).call_async(service_type.Request(**request))
        self.until(answer.done)
        return answer.result()

    def begin(self, goal=""):
        """Returns once ring has answered the goal."""
        search = self.statuses[-1].search
        self.velocities.clear()
        self.send(goal or next(self._goals))
        self.until(lambda: self.statuses[-1].search > search)

    def set_off(self, goal=""):
        """Returns in mid-step."""
        self.begin(goal)
        self.until(lambda: self.statuses[-1].is_final or self.is_commanded)
        assert not self.statuses[-1].is_final, self.statuses[-1]

    @property
    def is_commanded(self):
        return bool(self.velocities) and self.velocities[-1] != STOP

    @property
    def speed_m_s(self):
        before, now = self.track[-3], self.track[-1]
        return math.dist(before.pose[:2], now.pose[:2]) / (now.time_s - before.time_s)

    def until_stopped_for_good(self):
        """The last word on the velocity topic is zero, and then there is silence."""
        deadline_s = time.monotonic() + self.patience_s
        while self._hears_a_velocity(0.4) or self.velocities[-1] != STOP:
            assert time.monotonic() < deadline_s, self.velocities[-3:]

    def _hears_a_velocity(self, within_s):
        heard = len(self.velocities)
        return self.probe.wait(lambda: len(self.velocities) > heard, within_s)

    def until_at_rest(self):
        seen = len(self.track)
        self.until(lambda: len(self.track) > seen + 2 and self.track[-1].pose == self.track[-3].pose)

    def nodes_have_ended(self):
        with suppress(psutil.NoSuchProcess):
            return all(
                not node.is_running() or node.status() == psutil.STATUS_ZOMBIE for node in self.nodes.values()
            )
        return False
