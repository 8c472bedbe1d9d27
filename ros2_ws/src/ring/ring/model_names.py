"""Reserved values of the `policy` and `detector` arguments. Launch files read this, so it imports nothing."""

FRONTIER_POLICY = "frontier"  # the supervisor alone, with no bundle
DEFAULT_DETECTOR, NO_DETECTOR = "default", "none"
