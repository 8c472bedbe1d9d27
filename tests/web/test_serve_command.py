import re
import socket
import struct
import sys
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest
from PIL import Image
from web.clients import encoded, photo, served, until

from ring.cli import main
from ring.web.server import addresses_of

BARE = "import sys; sys.modules.update(rclpy=None, torch=None); from ring.cli import main; sys.exit(main())"


def png_claiming(width, height):
    data = encoded(Image.new("RGB", (8, 8)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def webp_claiming(width, height):
    data = encoded(Image.new("RGB", (8, 8)), "WEBP", lossless=True)
    return data[:21] + struct.pack("<I", (width - 1) | (height - 1) << 14) + data[25:]


def scanned(output):
    lines = re.findall(r"\x1b\[97;40m(.*)\x1b\[0m", output)
    pixels = [[255 * (block in lit) for block in line] for line in lines for lit in ("█▀", "█▄")]
    return cv2.QRCodeDetector().detectAndDecode(np.kron(pixels, np.ones((6, 6))).astype(np.uint8))[0]


def test_without_ros_and_under_a_memory_cap_bad_files_are_refused_and_the_walk_goes_on(
    endless_bundle, tmp_path, monkeypatch
):
    arguments = ("serve", "--policy", endless_bundle, "--lan", "127.0.0.1")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("RING_ASSISTANT_TOKEN", "a_token-of-the_owners-")
    with served(*arguments, program=(sys.executable, "-c", BARE), cwd=tmp_path) as server:
        assert scanned(server.output) == server.link("Assistant") and "no dashboard" in server.output
        assert "no detector" in server.output
        guest = server.client("Assistant")
        assert b"no dashboard" in guest.ask("GET", "/dashboard").body
        walk = guest.start()
        assert "WebP of more than 25 million" in guest.step(walk, 1, webp_claiming(5100, 5000))["detail"]
        guest.step(walk, 1, photo(1, "HEIF"))
        family = [parent := psutil.Process(server.process.pid), *parent.children()]
        for process in family:
            process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + (200 << 20),) * 2)

        for data, status, words in (
            (b"", 415, "not a photo"),
            (b"<svg xmlns='http://www.w3.org/2000/svg'/>", 415, "not a photo"),
            *((photo(2, kind)[:-300], 422, "not a whole photo") for kind in ("JPEG", "PNG")),
            (encoded(Image.new("I;16", (8, 8)), "PNG"), 422, "no colours"),
            (png_claiming(9000, 9000), 413, "80 million pixels"),
            (png_claiming(100_000, 100_000), 413, "80 million pixels"),
            (png_claiming(8900, 8900), 413, "memory"),
            (bytes(32_000_001), 413, "32 MB"),
        ):
            answer = guest.step(walk, 2, data)
            assert answer.status == status and words in answer["detail"]
        assert "not a whole" in guest.step(walk, 2, photo(2, "HEIF")[:-300])["detail"]
        assert guest._replace(token="wrong").step(walk, 2, photo(2)).status == 401
        assert len(guest.step(walk, 2, encoded(Image.new("RGB", (8064, 6048), "teal")))["steps"]) == 2

        parent.kill()
        server.process.wait()
        until(lambda: all(map(has_ended, family)))
    assert not list(tmp_path.iterdir())


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "ring export official"),
        ("--policy nowhere", "not a policy bundle"),
        ("--policy sim --only assistant --port TAKEN", "cannot listen on 127.0.0.1"),
        ("--policy sim --only assistant --port 0 --detector default", "ring export detector"),
        ("--policy sim --only assistant --port 0 --detector nowhere", "no detector in nowhere"),
        ("--policy sim --no-supervisor --detector default", "requires the supervisor"),
        ("--policy sim --lan kitchen", "not an address"),
    ],
)
def test_what_cannot_be_served_is_named(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", *arguments.replace("TAKEN", str(taken.getsockname()[1])).split()]) == 2
    assert words in capsys.readouterr().err


def test_the_qr_code_is_for_the_wifi(monkeypatch):
    addresses = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "10.0.0.2", "wlan0": "10.9.0.2"}
    addresses["wlan1"] = "10.1.0.2"
    entries = {name: [SimpleNamespace(family=socket.AF_INET, address=at)] for name, at in addresses.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(
        psutil, "net_if_stats", lambda: {n: SimpleNamespace(isup=n != "wlan1") for n in entries}
    )
    everywhere = SimpleNamespace(getsockname=lambda: ("0.0.0.0", 1))
    assert addresses_of(everywhere) == ["10.9.0.2", "10.0.0.2", "172.17.0.1"]
