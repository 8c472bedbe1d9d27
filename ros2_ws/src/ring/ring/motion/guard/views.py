"""What the guard needs from one range reading, whatever the sensor. Points are in the pivot's frame."""

from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ring.sensing.ranges import Floats

Mask = NDArray[np.bool_]

REACH_M = 2.5  # nothing further off is noted: it is too noisy, and will be seen again
RAY_SAMPLE_M = 0.05


class Ground(IntEnum):
    UNSEEN = 0
    OVERHANG = 1  # unseen, and a surface above the laser's plane may extend over it
    OCCUPIED = 2  # unseen, and the body has been over it, perhaps with no wheel on it
    VOID = 3  # looked at, and nothing came back
    DRIVEN = 4
    FLOOR = 5
    DROP = 6


class View(Protocol):
    stamp_s: float
    points: Floats  # of obstacles: x, y, z and the range from which each was seen

    def supersedes(self, points: Floats) -> Mask:
        """Which of this sensor's earlier points it would have seen again, if they were still there."""

    def sample_surfaces(self) -> Floats:
        """x, y and z of a few hundred returns at any range, other than the floor."""

    def match_surfaces(self, points: Floats) -> tuple[Mask, Mask]:
        """Which `points` are in view, and which of those have a return at their range, within about 3°."""
