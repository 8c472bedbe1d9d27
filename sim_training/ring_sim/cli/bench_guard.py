"""The guard, beside the same robots without it."""

import argparse
import os
from typing import Any

from ring.cli.command import Report, user_path, whole_number

# With their episodes for each robot.
PARTS = {"touches": 40, "starts": 100, "trials": 12, "success": 45, "supervised": 45}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options = parser.add_argument_group("for guard")
    options.add_argument("--part", choices=PARTS, help="default: all")
    options.add_argument(
        "--office",
        type=user_path,
        metavar="DIRECTORY",
        help="instead, replay the real office loop in this checkout of llu0120/Particle-Filter-SLAM",
    )
    options.add_argument("--robot", metavar="R", help="default: the benchmark's five")
    defaults = ", ".join(f"{count} for {part}" for part, count in PARTS.items())
    options.add_argument("--episodes", type=whole_number(1, 1000), metavar="N", help=f"a robot: {defaults}")
    options.add_argument("--policy", default="sim", metavar="P", help="whose success is compared")
    options.add_argument("--workers", type=whole_number(1), default=os.cpu_count() or 1, metavar="N")


def run(args: argparse.Namespace) -> Report:
    from ring_sim.guard.office import measure_refusals

    results = measure_refusals(args.office) if args.office else _run_parts(args)
    lines = (
        f"{result['name']}: {result['ours']:g} {result['unit']}"
        + ("" if result["baseline"] is None else f"; unguarded {result['baseline']:g}")
        for result in results
    )
    return Report(
        {"results": results}, "\n".join(lines), ok=all(result.get("met", True) for result in results)
    )


def _run_parts(args: argparse.Namespace) -> list[dict[str, Any]]:
    from ring.errors import InputError
    from ring_sim.agents import load_agent
    from ring_sim.benchmark import HEADLINE_ROBOTS
    from ring_sim.embodiment import ROBOTS
    from ring_sim.guard import bench

    if args.robot and args.robot not in ROBOTS:
        raise InputError(f"there is no robot {args.robot!r} to guard; choose from {', '.join(ROBOTS)}")
    parts, robots = [args.part] if args.part else PARTS, [args.robot] if args.robot else HEADLINE_ROBOTS
    if {"success", "supervised"} & set(parts):
        if args.policy == "expert":
            raise InputError("the expert replays a fixed route, so it cannot go on after a refused step")
        load_agent(args.policy, None)  # a bad name fails now, and not after the other parts
    results = []
    for part in parts:
        jobs = [(robot, index) for index in range(args.episodes or PARTS[part]) for robot in robots]
        if part in ("success", "supervised"):
            results += bench.success(args.policy, jobs, args.seed, args.workers, part == "supervised")
        else:
            measure = {"touches": bench.touches, "starts": bench.measure_starts, "trials": bench.set_pieces}
            results += measure[part](jobs, args.seed, args.workers)
    return results
