"""The supervisor's map and planner: occupancy, coverage, viewpoints and paths in discrete actions."""
