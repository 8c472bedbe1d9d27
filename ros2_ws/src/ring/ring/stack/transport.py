"""Keeps ring's nodes off Fast DDS's shared memory, where one process can hang another.

To send through it, a publisher takes a lock of the subscriber's, with no timeout. A subscriber that is
suspended while it holds that lock freezes the publisher, which may be the base's driver. Over UDP the
kernel drops what nobody reads. Two processes share memory only if both offer it, so drivers need no change.
"""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from ipaddress import IPv4Address
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple
from unittest.mock import patch
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import psutil

from ring.errors import InputError

log = logging.getLogger(__name__)

Version = tuple[int, ...]

_TRANSPORT = "ring_udp"
_BUFFER_BYTES = 8 << 20  # three 720p frames. The kernel grants at most net.core.rmem_max
_REPAIR_NS = 100_000_000  # until a lost message is sent again; the default is 3 s
_LOCAL_PROCESSES = 32  # that discovery on localhost looks for, as in Jazzy


# Fast DDS discards a whole profiles file for one unknown element, and with it the limit to localhost.
# So ring writes one only for the versions whose schema has been checked.
_NEWEST_KNOWN_VERSION = (3, 6)
_DISCOVERY_RANGE_VERSION = (2, 10)  # Iron's. Humble has only ROS_LOCALHOST_ONLY
_SUPER_CLIENT_VERSION = (2, 6, 7)


class _Schema(NamedTuple):
    file_variables: tuple[str, ...]  # highest precedence first
    local_file: str  # Fast DDS reads it from the current directory, and last
    heartbeat_tag: str


_SCHEMAS = {
    2: _Schema(("FASTRTPS_DEFAULT_PROFILES_FILE",), "DEFAULT_FASTRTPS_PROFILES.xml", "heartbeatPeriod"),
    3: _Schema(
        ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"),
        "DEFAULT_FASTDDS_PROFILES.xml",
        "heartbeat_period",
    ),
}


class OwnSetUp(Exception):
    """The owner's DDS configuration stands as it is."""


def get_fast_dds_version() -> Version:
    """The version of the Fast DDS library that this process has loaded, or () if there is none.

    ROS_DISTRO cannot tell: the ROS wheels do not set it.
    """
    pattern = re.compile(r"/libfast(?:rtps|dds)\.so\.(\d+(?:\.\d+)+)$")
    for mapping in psutil.Process().memory_maps():
        if match := pattern.search(mapping.path):
            return tuple(map(int, match[1].split(".")))
    return ()


def check_super_client_support(version: Version) -> None:
    """Without ROS_SUPER_CLIENT, a discovery server hides the drivers' topics from ring."""
    if len(version) == len(_SUPER_CLIENT_VERSION) and version < _SUPER_CLIENT_VERSION:
        raise InputError(
            f"ROS_DISCOVERY_SERVER is set, and Fast DDS {_format_version(version)} cannot list a discovery "
            f"server's topics: upgrade it to {_format_version(_SUPER_CLIENT_VERSION)} or later"
        )


@contextmanager
def udp_only(image_topics: Iterable[str] = ()) -> Iterator[None]:
    """Start ROS and create the process's first node inside this: Fast DDS reads its profiles only once.

    The middleware must be loaded already, as by `rclpy.get_rmw_implementation_identifier()`.
    """
    version = get_fast_dds_version()
    try:
        profiles, changes = configuration(os.environ, image_topics, version)
    except OwnSetUp as reason:
        log.warning("%s. If it uses shared memory, a suspended process can hang the base's driver", reason)
        profiles = None
    if profiles is None:
        yield
        return
    with NamedTemporaryFile("w", encoding="utf-8", prefix="ring-", suffix=".xml") as file:
        file.write(profiles)
        file.flush()
        with patch.dict(os.environ, {_SCHEMAS[version[0]].file_variables[0]: file.name, **changes}):
            yield


def configuration(
    environment: Mapping[str, str], image_topics: Iterable[str], version: Version
) -> tuple[str, dict[str, str]]:
    """The owner's XML profiles with ours added, and the variables to change. Topics have their full names."""
    if not (2,) < version[:2] <= _NEWEST_KNOWN_VERSION:
        raise OwnSetUp(f"ring cannot configure this version of Fast DDS ({_format_version(version)})")
    schema = _SCHEMAS[version[0]]
    for variable in ("FASTDDS_BUILTIN_TRANSPORTS", "ROS2_EASY_MODE"):
        if environment.get(variable):
            raise OwnSetUp(f"{variable} chooses the transport")
    if Path(schema.local_file).exists():
        raise OwnSetUp(f"{schema.local_file} in the current directory configures Fast DDS")
    own_file = next(filter(None, map(environment.get, schema.file_variables)), None)
    root = _read(own_file) if own_file else Element("profiles")
    profiles = root if root.tag == "profiles" else _put(root, "profiles")
    rtps = _put(_default_profile(profiles, "participant"), "rtps")
    if any(part.tag in ("userTransports", "useBuiltinTransports", "builtinTransports") for part in rtps):
        raise OwnSetUp(f"{own_file} chooses the transport")

    transport = _add_udp(profiles, rtps)
    changes = _confine_discovery(environment, version, rtps, transport)
    if changes and own_file:  # were Fast DDS to reject that file, nothing would confine us
        raise OwnSetUp(f"{own_file} configures Fast DDS, and ROS confines it to this computer")
    writer = _default_profile(profiles, "data_writer", "publisher")
    if writer.find("times") is None:
        _put(writer, f"times/{schema.heartbeat_tag}/sec", 0)
        _put(writer, f"times/{schema.heartbeat_tag}/nanosec", _REPAIR_NS)
    for topic in sorted(set(image_topics) - {profile.get("profile_name") for profile in profiles}):
        # A socket of its own, so that a frame which overflows it cannot crowd out a request to stop.
        reader = ElementTree.SubElement(profiles, "data_reader", profile_name=topic)
        _put(reader, "propertiesPolicy/properties/property/name", "fastdds.unique_network_flows")
        _put(reader, "propertiesPolicy/properties/property/value", "true")
    return ElementTree.tostring(root, "unicode"), changes


def _add_udp(profiles: Element, rtps: Element) -> Element:
    if profiles.find("transport_descriptors") is None:
        profiles.insert(0, Element("transport_descriptors"))
    transport = ElementTree.SubElement(_put(profiles, "transport_descriptors"), "transport_descriptor")
    _put(transport, "transport_id", _TRANSPORT)
    _put(transport, "type", "UDPv4")
    _put(transport, "receiveBufferSize", _BUFFER_BYTES)
    _put(rtps, "userTransports/transport_id", _TRANSPORT)
    _put(rtps, "useBuiltinTransports", "false")
    return transport


def _confine_discovery(
    environment: Mapping[str, str], version: Version, rtps: Element, transport: Element
) -> dict[str, str]:
    """Told to keep to localhost, rmw_fastrtps adds shared memory. So do the rest of what it would."""
    is_localhost_only = environment.get("ROS_LOCALHOST_ONLY") == "1"
    if version < _DISCOVERY_RANGE_VERSION:
        if not is_localhost_only:
            return {}
        _put(transport, "interfaceWhiteList/address", "127.0.0.1")
        return {"ROS_LOCALHOST_ONLY": "0"}
    if not is_localhost_only and environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") != "LOCALHOST":
        return {}
    _put(transport, "maxInitialPeersRange", _LOCAL_PROCESSES)
    _put(rtps, "builtin/metatrafficUnicastLocatorList/locator")  # in place of multicast
    peers = "" if is_localhost_only else environment.get("ROS_STATIC_PEERS", "")
    for peer in ("127.0.0.1", *filter(None, peers.split(";"))):
        try:
            IPv4Address(peer)
        except ValueError:  # Fast DDS would discard the file if a host name did not resolve
            raise OwnSetUp(f"ROS_STATIC_PEERS holds {peer!r}, which is not an IPv4 address") from None
        _put(ElementTree.SubElement(_put(rtps, "builtin/initialPeersList"), "locator"), "udpv4/address", peer)
    return {
        "ROS_LOCALHOST_ONLY": "",
        "ROS_STATIC_PEERS": "",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    }


def _format_version(version: Version) -> str:
    return ".".join(map(str, version)) or "unknown"


def _read(path: str) -> Element:
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise OwnSetUp(f"ring cannot read the Fast DDS profiles file {path} ({error})") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # Fast DDS knows no XML namespaces
    return root


def _default_profile(profiles: Element, *tags: str) -> Element:
    for profile in profiles:
        if profile.tag in tags and profile.get("is_default_profile") == "true":
            return profile
    return ElementTree.SubElement(profiles, tags[0], profile_name="ring", is_default_profile="true")


def _put(parent: Element, path: str, text: object = None) -> Element:
    """The element at `path`, made if it is missing."""
    for tag in path.split("/"):
        child = parent.find(tag)
        parent = ElementTree.SubElement(parent, tag) if child is None else child
    if text is not None:
        parent.text = str(text)
    return parent
