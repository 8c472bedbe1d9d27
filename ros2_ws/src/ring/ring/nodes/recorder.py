"""Connects a recorder to the policy node, which alone has the exact frames behind each decision."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from ring.mission.agent import SearchAgent
from ring.motion.guard.head import Glance
from ring.nodes import topics
from ring.nodes.runtime import RingNode
from ring.recording.layout import BundleIdentity, Header, identify_detector
from ring.recording.recorder import Recorder, recordings_folder


def attach_recorder(node: RingNode, agent: SearchAgent, step_budget: Callable[[str], int]) -> Recorder:
    """It hears the steps' results, the guard and the odometry by itself. The node tells it the rest."""
    settings, policy = node.settings, agent.policy
    header = Header(
        ring_version=version("ring-nav"),
        launcher_pid=settings.launcher_pid,
        robot=settings.robot or Path(settings.config).stem,
        profile=node.profile.model_dump(mode="json"),
        cameras=len(node.profile.cameras),
        policy=BundleIdentity.of(settings.bundle, policy.manifest, policy.provider) if policy else None,
        supervisor=settings.supervisor,
        detector=identify_detector(settings.resolved_detector),
        sim=settings.sim,
        dry_run=settings.dry_run,
    )
    recorder = Recorder(recordings_folder(settings.record_dir), header, step_budget)
    topics.STEP_RESULT.subscribe(node, recorder.note_result, topics.QUEUED)
    topics.GLANCE.subscribe(node, lambda glance: recorder.note_glance(_described(glance)), topics.QUEUED)
    # Best effort, so that the odometry node never waits for us, and raw, so that we never parse it.
    odometry = topics.ODOMETRY
    node.create_subscription(
        odometry.message_type, odometry.name, recorder.note_odometry, topics.SENSOR_QUEUE, raw=True
    )
    return recorder


def _described(glance: Glance) -> str:
    if glance.gaze is None:
        return "the head is the policy's again"
    return f"the head looks {glance.gaze.pitch_down_deg:g}° down and {glance.gaze.left_deg:g}° to the left"
