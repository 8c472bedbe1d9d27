"""A ROS graph that no robot can be part of: this computer only, in an unused domain."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from unittest.mock import patch

from ring.errors import InputError, RingError

_DOMAINS = range(215, 232)  # seldom chosen by people, and their ports lie above Linux's ephemeral ones
_ROUTES_OUT = (
    *("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "ROS_SUPER_CLIENT", "ROS_LOCALHOST_ONLY"),
    *("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "CYCLONEDDS_URI"),
    *("FASTDDS_BUILTIN_TRANSPORTS", "FASTDDS_ENVIRONMENT_FILE", "ROS2_EASY_MODE"),
)
_CONFINABLE_MIDDLEWARES = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp", "rmw_cyclonedds_cpp")


@contextmanager
def private_graph() -> Iterator[None]:
    """Sets the environment of this process, and so of its children. Enter it before ROS is initialised."""
    # Importing rclpy loads the middleware, so it is too late to choose another.
    if (middleware := os.environ.get("RMW_IMPLEMENTATION")) and middleware not in _CONFINABLE_MIDDLEWARES:
        raise InputError(
            f"RMW_IMPLEMENTATION is {middleware}, which ring cannot confine to this computer: "
            "run this command with RMW_IMPLEMENTATION=rmw_fastrtps_cpp"
        )
    with _unused_domain() as domain, TemporaryDirectory(prefix="ring-") as home, patch.dict(os.environ):
        for name in _ROUTES_OUT:
            os.environ.pop(name, None)
        os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
        os.environ.update(ROS_HOME=home, ROS_LOG_DIR=home)
        if os.environ.get("ROS_DISTRO") == "humble":  # it predates the discovery range
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        yield


@contextmanager
def _unused_domain() -> Iterator[int]:
    """DDS gives each domain 250 ports. Its first participant takes port 10; we hold port 249 as our claim."""
    for domain in _DOMAINS:
        first_port = 7400 + 250 * domain
        with ExitStack() as claim:
            try:
                claim.enter_context(_bound(first_port + 249))
                with _bound(first_port + 10):
                    pass
            except OSError:
                continue
            yield domain
            return
    raise RingError(f"ROS domains {_DOMAINS[0]} to {_DOMAINS[-1]} are all in use on this computer")


@contextmanager
def _bound(port: int) -> Iterator[None]:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", port))
        yield
