"""Measures `ring serve`: what it adds to a photo, its memory over many walks, and a stop under load."""

import argparse
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1]))

from web.clients import DESK_PHOTOS, RING, encoded, photo, served, sim_bundle_choosing, until

import ring.recording.photos  # noqa: F401 (Pillow learns HEIC)
from ring.stack.isolation import private_graph
from ring.stack.launcher import end_processes

VISITORS = 20


def phone_photo(size=(4032, 3024), kind="JPEG"):
    """A real scene, with enough grain that its file is as large as a phone's, and to be turned upright."""
    scene = np.asarray(Image.open(DESK_PHOTOS[0]).resize(size, Image.Resampling.BICUBIC), np.int16)
    grain = np.random.default_rng(0).integers(-8, 9, (*scene.shape[:2], 1), np.int16)
    exif = Image.Exif()
    exif[0x0112] = 6
    heif = {"quality": 40, "tile_size": 512, "enc_params": {"preset": "ultrafast"}}  # phones write such tiles
    options = {"quality": 92} if kind == "JPEG" else heif
    return encoded(
        Image.fromarray((scene + grain).clip(0, 255).astype(np.uint8)), kind, exif=exif.tobytes(), **options
    )


def patiently(request, *arguments):
    while (answer := request(*arguments)).status == 429:
        time.sleep(0.2)
    assert answer.status < 300, answer
    return answer


def walk_with(guest, data, steps):
    walk = "/api/walks/" + patiently(guest.ask, "POST", "/api/walks", {"goal": "mug"})["id"]
    for number in range(1, steps + 1):
        if patiently(guest.step, walk, number, data)["state"] != "walking":
            break
    return walk


def visit(guest, data, steps):
    patiently(guest.ask, "DELETE", walk_with(guest, data, steps))


def memory_mb(server):
    """Resident: the server's, and its worker's."""
    parent = psutil.Process(server.process.pid)
    worker = max(child.memory_info().rss for child in parent.children())
    return f"server {parent.memory_info().rss / 1e6:.0f} MB, worker {worker / 1e6:.0f} MB"


def measure_photos(server, args):
    guest = server.client("Assistant")
    for name, size, kind, repeats in (
        ("12 MP JPEG", (4032, 3024), "JPEG", 30),
        ("48 MP JPEG", (8064, 6048), "JPEG", 10),
        ("12 MP HEIC", (4032, 3024), "HEIF", 10),
    ):
        data, walk, added_ms, model_ms = phone_photo(size, kind), guest.start(), [], []
        for _ in range(repeats):
            began_s = time.perf_counter()
            answer = patiently(guest.step, walk, 1, data)
            model_ms.append(1000 * answer["steps"][0]["inference_s"])
            added_ms.append(1000 * (time.perf_counter() - began_s) - model_ms[-1])
            patiently(guest.ask, "DELETE", f"{walk}/steps/1")
        print(
            f"{name}, {len(data) / 1e6:.1f} MB: the server adds {statistics.median(added_ms):.0f} ms "
            f"(worst {max(added_ms):.0f}) to the model's {statistics.median(model_ms):.0f} ms"
        )


def measure_memory(server, args):
    guest = server.client("Assistant")
    print(f"at the start: {memory_mb(server)}")
    with ThreadPoolExecutor(VISITORS) as visitors:
        for part in range(1, 5):
            list(visitors.map(lambda number: visit(guest, photo(number % 9), 1), range(args.walks // 4)))
            print(f"after {part * (args.walks // 4)} walks: {memory_mb(server)}")
    for _ in range(32):
        walk_with(guest, photo(0), 1)
    print(f"with all 32 places taken: {memory_mb(server)}")


def measure_stop(server, args):
    guest, owner, data = server.client("Assistant"), server.client("Dashboard"), phone_photo()
    is_over, delays_ms = threading.Event(), []

    def keep_visiting():
        while not is_over.is_set():
            visit(guest, data, 2)

    owner.robot_once(lambda robot: robot["link"] == "live" and robot["status"]["state"] == "idle")
    with ThreadPoolExecutor(VISITORS) as visitors:
        visits = [visitors.submit(keep_visiting) for _ in range(VISITORS)]
        try:
            for trial in range(args.stops):
                patiently(owner.ask, "POST", "/api/robot/goal", {"goal": "mug" + "!" * (trial % 50)})
                until(lambda: abs((owner.ask("GET", "/api/robot")["base"] or {}).get("turn_deg_s", 0)) > 5)
                began_s = time.perf_counter()
                assert owner.ask("POST", "/api/robot/stop")["confirmed"]
                delays_ms.append(1000 * (time.perf_counter() - began_s))
                owner.robot_once(lambda robot: abs(robot["base"]["turn_deg_s"]) < 1)
            print(f"under load: {memory_mb(server)}")
        finally:
            is_over.set()
    for finished in visits:
        finished.result()
    print(
        f"{args.stops} stops of a turning robot, confirmed in {statistics.median(delays_ms):.0f} ms "
        f"(worst {max(delays_ms):.0f}), while {VISITORS} visitors sent 12 MP photos without a pause"
    )


def main():
    measures = {"photos": measure_photos, "memory": measure_memory, "stop": measure_stop}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=measures)
    parser.add_argument("--policy", default="sim", help="the assistant's")
    parser.add_argument("--walks", type=int, default=1000)
    parser.add_argument("--stops", type=int, default=50)
    args = parser.parse_args()
    with private_graph(), TemporaryDirectory() as folder, ExitStack() as running:
        if args.what == "stop":
            turner = sim_bundle_choosing(Path(folder, "turner"), "rotate_left")
            command = [*RING, "up", "locobot", "--sim", "--policy", turner, "--no-supervisor"]
            running.callback(end_processes, [subprocess.Popen(command, stderr=subprocess.DEVNULL)])
        measures[args.what](
            running.enter_context(served("serve", "--policy", args.policy, "--detector", "none")), args
        )


if __name__ == "__main__":
    main()
