"""Takes goals, runs the search and owns /ring/status. Inference has a thread, so a stop never waits."""

import contextlib
import os
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import psutil
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from ring.errors import InputError
from ring.mission.admission import GoalAdmission, MessageTimes
from ring.mission.agent import SearchAgent, load_detector, load_policy
from ring.mission.decider import DRILL_GOAL, Decider, StepOutput
from ring.mission.health import Peer
from ring.mission.messages import Beat, Capture, Decided, GoalRequest
from ring.mission.observation import Observation
from ring.mission.publishers import GoalPublishers
from ring.mission.range_exchange import RangeRequest, RangeResponse
from ring.mission.search import Phase, Searcher
from ring.mission.status import Status
from ring.nodes import convert, topics
from ring.nodes.findings import FindingsPublisher, encode_target_image
from ring.nodes.recorder import attach_recorder
from ring.nodes.runtime import TICK_S, RingNode
from ring.nodes.timestamps import serve_with_times, subscribe_with_times
from ring.policy import goals
from ring.sensing.images import upright_rgb
from ring.stack.settings import Settings

# How long a goal waits for start-up. The simulator may have to compile its renderer.
_START_WAIT_S, _SIMULATED_START_WAIT_S = 10.0, 180.0
# A waiting `ros2 topic pub --once` sends when it discovers our subscription, and leaves 0.1 s later. We
# hear that only if we have discovered it too, so the subscription comes a while after the node.
_DISCOVERY_S = 1.0
_DETECTOR_NICENESS = 10
_DISPLAY_SIZE_PX = 384  # of the dashboard's frames, where no policy sets one
_GIL_SWITCH_INTERVAL_S = 0.0005  # rclpy releases the GIL many times in a callback, and each wait is this long
_PUBLISHED_FIELDS = (
    "action",
    "probabilities",
    "source",
    "reason",
    "proposed_action",
    "detections",
    "target",
    "searched_area_m2",
)


class PolicyNode(RingNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("policy", settings)
        discovered_s = time.monotonic() + _DISCOVERY_S
        sys.setswitchinterval(_GIL_SWITCH_INTERVAL_S)
        self._agent = _load_agent(settings)  # before the first heartbeat
        with contextlib.suppress(InputError):  # the first goal compiles patterns, which would stall the node
            self._agent.resolve_goal("mug")
        time.sleep(max(0.0, discovered_s - time.monotonic()))
        seed = settings.seed if settings.sampling_seed is None else settings.sampling_seed
        self._decider = Decider(self._agent, seed, self.profile)
        self._recorder = attach_recorder(self, self._agent, self._step_budget) if settings.record else None
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._pending_step: tuple[Capture, Future[tuple[StepOutput, bytes]]] | None = None
        self._inference_s, self._reported_search = 0.0, 0
        self._decided = self.create_guard_condition(self._on_decided)
        self._frames: list[Image | None] = [None] * len(self.profile.cameras)
        self._stamps_s: list[float] = []  # of the frames behind the latest decision
        self._watchdog = Peer("watchdog", self.silence_s)
        self._goal_publishers, self._has_heard_goal = GoalPublishers(), False
        self._publish_status = topics.STATUS.publisher(self)
        self._publish_decision = topics.DECISION.publisher(self)
        self._findings, self._request_ranges = FindingsPublisher(self), topics.RANGE_REQUEST.publisher(self)
        self._publish_reply = topics.REPLY.publisher(self)
        self.order, self.capture = topics.ORDER.publisher(self), topics.CAPTURE.publisher(self)
        self._searcher = Searcher(
            self,
            self.profile.limits,
            self._step_budget,
            _SIMULATED_START_WAIT_S if settings.sim else _START_WAIT_S,
            settings.dry_run,
        )
        stall_timeout_s = self.silence_s + TICK_S  # `tick` is skipped once after a late timer callback
        admission = GoalAdmission(self._searcher, self._resolve_request, stall_timeout_s, time.monotonic())
        self._admission = admission
        serve_with_times(self, Trigger, topics.STOP_SERVICE, self._on_stop)
        subscribe_with_times(self, topics.GOAL, self._on_goal)
        subscribe_with_times(self, topics.REQUEST, self._on_request)
        topics.LEASE.subscribe(self, lambda lease_id: admission.renew_lease(lease_id, time.monotonic()))
        topics.TAKEOVER.subscribe(self, lambda takeover: admission.on_takeover(takeover, time.monotonic()))
        topics.VERDICT.subscribe(self, self._on_verdict)
        topics.STEP_RESULT.subscribe(self, lambda result: admission.on_step_result(result, time.monotonic()))
        topics.RANGES.subscribe(self, self._on_ranges)
        for index in range(len(self._frames)):
            topics.frames(index).subscribe(self, partial(self._on_frame, index))

    def report(self, status: Status) -> None:
        if status.search != self._reported_search:
            self._reported_search = status.search
            self._findings.clear()
        self._publish_status(status)
        if self._recorder and status.goal != DRILL_GOAL:
            self._recorder.note_status(status, self._decider.seed_of(status.search))
        step = f"step {status.step}: {status.action} ({status.explanation})"
        detail = status.reason or (step if status.step else status.goal)
        self.get_logger().info(f"{status.state.value}: {detail}".removesuffix(": "))

    def tick(self, now_s: float) -> None:
        if self.signals.received:  # the others are leaving too, which is no fault
            return
        self._survey_goal_publishers(now_s)
        problem = self.stall or self._company_problem() or self._watchdog.problem(now_s)
        self._admission.tick(problem, now_s, self._loss_note())

    def warnings(self, now_s: float) -> list[str]:
        policy, recorder = self._agent.policy, self._recorder
        warnings = [*(policy.warnings if policy else ()), *(recorder.warnings if recorder else ())]
        if not (policy or self._agent.detector):
            warnings.append("the policy 'frontier' can find nothing without a detector: it only explores")
        return warnings

    def figures(self, now_s: float) -> dict[str, float]:
        return {"inference_s": self._inference_s}

    def leave(self, reason: str) -> None:
        self._searcher.cancel(reason)
        super().leave(reason)
        if self._recorder:
            self._recorder.close()
        self._worker.shutdown(cancel_futures=True)

    def _step_budget(self, goal: str) -> int:
        policy = self._agent.policy
        return self.settings.step_budget(
            policy.manifest.context_length if policy else None, goals.kind_of(goal)
        )

    def _company_problem(self) -> str:
        """A goal meant for a dry run would also reach a live ring beside it."""
        if self.count_publishers(self.resolve_topic_name(topics.ORDER.name)) > 1:
            return "another ring runs in this namespace: stop it, or give each its own namespace"
        return ""

    def _on_verdict(self, verdict: Beat) -> None:
        self._watchdog.hear(verdict, time.monotonic())
        if verdict.problem:
            self.tick(time.monotonic())

    def _on_goal(self, text: str, times: MessageTimes) -> None:
        self._has_heard_goal = True
        self._survey_goal_publishers(time.monotonic())
        if text.strip():
            self._goal_publishers.remember()
        self._admission.on_goal(text, times, time.monotonic())

    def _on_request(self, request: GoalRequest, times: MessageTimes) -> None:
        if reply := self._admission.on_request(request, times, time.monotonic()):
            self._publish_reply(reply)
            if reply.rejection_reason:
                self.get_logger().info(f"rejected a goal: {reply.rejection_reason}")

    def _resolve_request(self, request: GoalRequest) -> str:
        if request.drill is None:
            return self._agent.resolve_goal(request.text)
        self._decider.prescribe(self._searcher.status.search + 1, request.drill)
        return DRILL_GOAL

    def _loss_note(self) -> str:
        if self._has_heard_goal or self._searcher.status.search or not self._goal_publishers.has_one_left:
            return ""
        return "a publisher left before any goal came from it: if you sent one, send it again"

    def _survey_goal_publishers(self, now_s: float) -> None:
        ends = self.get_publishers_info_by_topic(self.resolve_topic_name(topics.GOAL.name))
        if self._goal_publishers.see(bytes(end.endpoint_gid).hex() for end in ends):
            self._admission.repeat_filter.expect_leftover(now_s)

    def _on_stop(self, request: Trigger.Request, times: MessageTimes) -> Trigger.Response:
        """The response covers every goal sent until now, by the caller's clock or by ours."""
        now_s = time.monotonic()
        self._admission.stop("a stop was requested", max(times.sent_s, now_s), now_s)
        return Trigger.Response(success=True, message=self._searcher.status.state.value)

    def _on_frame(self, index: int, frame: Image) -> None:
        self._frames[index] = frame
        capture = self._searcher.wanted_frames
        if not (capture and all(frame and frame.header.frame_id == capture.label for frame in self._frames)):
            return
        self._stamps_s = [convert.seconds(frame.header.stamp) for frame in self._frames if frame]
        settings = self.settings
        if settings.supervisor and not settings.dry_run and self._searcher.status.goal != DRILL_GOAL:
            self._searcher.on_ranges_requested(time.monotonic())
            self._request_ranges(RangeRequest(capture, self._stamps_s[0]))
        else:
            self._submit_observation(RangeResponse(capture))

    def _on_ranges(self, response: RangeResponse) -> None:
        if self._searcher.is_waiting_for(Phase.RANGES, response.capture):
            self._submit_observation(response)

    def _submit_observation(self, response: RangeResponse) -> None:
        searcher, images = self._searcher, [upright_rgb(frame) for frame in self._frames]
        observation = response.build_observation(images, searcher.was_blocked)
        searcher.on_frames(time.monotonic())
        future = self._worker.submit(self._run_step, searcher.status, observation)
        self._pending_step = response.capture, future
        future.add_done_callback(lambda _: self._decided.trigger())
        if self._recorder:
            self._recorder.note_frames(response.capture, images, self._stamps_s)
            self._recorder.record_ranges(response)

    def _run_step(self, status: Status, observation: Observation) -> tuple[StepOutput, bytes]:
        """Runs in the worker thread."""
        output = self._decider.decide(status, observation)
        return output, encode_target_image(output)

    def _on_decided(self) -> None:
        if self._pending_step is None or not self._pending_step[1].done():
            return
        (capture, future), self._pending_step = self._pending_step, None
        if not self._searcher.is_waiting_for(Phase.DECISION, capture):
            return
        if error := future.exception():
            self._searcher.fail(f"the policy failed: {error}")
            return
        output, target_jpeg = future.result()
        if self._searcher.status.goal != DRILL_GOAL:  # first, since a client may exit on the final status
            self._publish_output(capture, output, target_jpeg)
        self._searcher.on_decision(capture, output.decision, time.monotonic())

    def _publish_output(self, capture: Capture, output: StepOutput, target_jpeg: bytes) -> None:
        policy, self._inference_s = self._agent.policy, output.inference_s
        if self._recorder:
            self._recorder.note_decision(capture, output)
        self._findings.publish(capture.search, output, target_jpeg, self._stamps_s[0])
        self._publish_decision(
            Decided(
                capture,
                inference_s=output.inference_s,
                image_size=policy.manifest.image_size if policy else _DISPLAY_SIZE_PX,
                resize=policy.manifest.resize if policy else "pad",
                frame_s=max(self._stamps_s),
                **{name: getattr(output.decision, name) for name in _PUBLISHED_FIELDS},
            )
        )


def _load_agent(settings: Settings) -> SearchAgent:
    """The detector leaves one core to the control loop, and its thread pool has a low priority."""
    thread_count = max(1, min(len(os.sched_getaffinity(0)), psutil.cpu_count(logical=False) or 1) - 1)
    # On Linux, niceness belongs to a thread, and the threads that it starts inherit it. The worker keeps its
    # priority: it takes the GIL, and would stall the node if it were descheduled while holding it.
    with ThreadPoolExecutor(1, initializer=os.nice, initargs=(_DETECTOR_NICENESS,)) as loader:
        detector = loader.submit(
            load_detector, settings.resolved_detector, settings.policy_device, thread_count
        ).result()
    policy = load_policy(settings.bundle, detector, settings.policy_device) if settings.has_bundle else None
    return SearchAgent(policy, detector, settings.supervisor)


create = PolicyNode
