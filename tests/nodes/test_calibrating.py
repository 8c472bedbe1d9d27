import json
import subprocess

from ring.mission.status import State
from ring.motion.actions import MOTIONS


def test_calibrating_steps_is_a_search_that_ends_where_it_began(rig):
    rig.up("locobot", "done", "--supervisor", "--detector=none", "--sim")
    start = rig.track[-1].pose
    command = rig.command("calibrate", "steps", "locobot", "--rounds", "1", "--json", stdout=subprocess.PIPE)
    rig.until(lambda: command.poll() is not None)
    report = json.loads(command.stdout.read())
    assert command.returncode == 0 and [row["action"] for row in report["errors"]] == list(MOTIONS), report
    assert all(abs(row["worst_error"]) < 3 for row in report["errors"]), report
    assert rig.until_state(State.DONE).goal == "calibration"
    rig.until_at_rest()
    away_m = [abs(truth.pose.relative_to(start).x) for truth in rig.track]
    assert max(away_m) > 0.1 > away_m[-1]
