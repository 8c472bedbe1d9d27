"""Check a robot's running drivers against its profile, and name each problem and its fix."""

import argparse
import sys
from dataclasses import asdict

from ring.cli.command import Report, add_json_flag
from ring.errors import InputError
from ring.motion.guard import blind_zones
from ring.nodes.doctor import examine
from ring.policy.bundle import read_manifest
from ring.robots import Profile, load_profile
from ring.robots.embodiment import embodiment_values, outside_training
from ring.robots.findings import Finding
from ring.stack.preflight import check_detector, check_onnx_runtime
from ring.stack.settings import ARGUMENTS, Settings, checked_namespace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("robot", nargs="?", default="", metavar="ROBOT", help=ARGUMENTS["robot"])
    for name in ("config", "policy", "detector", "namespace"):
        parser.add_argument(f"--{name}", default="", help=ARGUMENTS[name])
    parser.add_argument(
        "--supervisor", action=argparse.BooleanOptionalAction, default=True, help=ARGUMENTS["supervisor"]
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> Report:
    settings = Settings(
        args.robot,
        args.config,
        args.policy,
        namespace=checked_namespace(args.namespace),
        supervisor=args.supervisor,
        detector=args.detector,
    )
    profile = load_profile(settings.robot, settings.config)
    print("Listening to the robot for a few seconds. Nothing will move.", file=sys.stderr)
    findings = examine(settings, profile)
    findings.append(Finding.of("policy", _bundle_problem(settings)))
    findings.append(Finding.of("detector", check_detector(settings)))
    findings.append(Finding.of("onnxruntime", check_onnx_runtime()))
    findings += _embodiment_findings(profile)
    findings += [Finding("blind_zone", "note", zone) for zone in blind_zones(profile)]
    problems = sum(not finding.ok for finding in findings)
    lines = [
        f"{finding.level:8} {finding.name}: {finding.message}".removesuffix(": ") for finding in findings
    ]
    verdict = f"Problems to mend before a search: {problems}." if problems else "Ready for a search."
    return Report(
        {"ok": not problems, "checks": [asdict(finding) | {"ok": finding.ok} for finding in findings]},
        "\n".join([*lines, verdict]),
        ok=not problems,
    )


def _embodiment_findings(profile: Profile) -> list[Finding]:
    """Only a warning: the paper's Go1 is outside the range too, and found things."""
    outside = outside_training(embodiment_values(profile))
    advice = "The policy may misjudge gaps and distances"
    warnings = [Finding("embodiment", "warning", f"{sentence}. {advice}") for sentence in outside]
    return warnings or [Finding("embodiment", "ok")]


def _bundle_problem(settings: Settings) -> str:
    try:
        if settings.has_bundle:
            read_manifest(settings.bundle)
    except InputError as error:
        return str(error)
    return ""
