import numpy as np
import pytest

from ring.mission.messages import Capture
from ring.mission.range_exchange import RangeRequest, RangeResponder
from ring.motion.guard import Pilot
from ring.motion.pose import Pose
from ring.motion.state import BaseState, Velocity
from ring.robots import load_profile
from ring.sensing.ranges import DepthImage


def advance(pilot, responder, stamp_s):
    state = BaseState(stamp_s, Pose(0.1 * stamp_s), Velocity(0.1, 0.0))
    pilot.update(state)
    responder.on_state(state)


def add_depth(pilot, stamp_s):
    assert pilot.add_depth(0, DepthImage(stamp_s, np.full((24, 32), 2.0, np.float32), 30, 30, 15.5, 11.5))


def test_response_waits_for_depth_as_recent_as_the_frame():
    pilot, responses = Pilot(load_profile("go1")), []
    responder = RangeResponder(pilot, True, responses.append)
    advance(pilot, responder, 1.0)
    add_depth(pilot, 1.0)
    advance(pilot, responder, 1.4)
    responder.on_request(RangeRequest(Capture(1, 0), 1.45))
    advance(pilot, responder, 1.5)
    assert not responses

    add_depth(pilot, 1.5)
    for stamp_s in (1.55, 1.6):
        advance(pilot, responder, stamp_s)
    (response,) = responses
    assert response.ranges.depth[0][0].stamp_s == 1.5
    assert (response.image_pose.x, response.ranges.pose.x) == pytest.approx((0.145, 0.155))


def test_unguarded_robot_responds_without_ranges():
    pilot, responses = Pilot(load_profile("go1")), []
    responder = RangeResponder(pilot, False, responses.append)
    advance(pilot, responder, 1.0)
    responder.on_request(RangeRequest(Capture(1, 0), 1.0))
    assert [response.ranges for response in responses] == [None]
