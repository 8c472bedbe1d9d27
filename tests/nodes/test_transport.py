import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from ring.errors import InputError
from ring.stack.isolation import private_graph
from ring.stack.transport import OwnSetUp, check_super_client_support, configuration

HUMBLE, JAZZY, KILTED = (2, 6, 10), (2, 14), (3, 2, 2)
PROFILES_FILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
OWN = """<?xml version="1.0" encoding="UTF-8" ?>
<dds><profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="mine" is_default_profile="true"><rtps>{}</rtps></participant>
  <data_reader profile_name="/depth"/>
</profiles></dds>"""


def configured(image_topics=(), version=JAZZY, **environment):
    text, changes = configuration(environment, image_topics, version)
    return ElementTree.fromstring(text), changes


def texts(root, path):
    return [element.text for element in root.iterfind(f".//{path}")]


@pytest.mark.parametrize(
    "environment",
    [
        {},
        {"ROS_DISCOVERY_SERVER": "127.0.0.1:11811"},
        {"version": HUMBLE, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},  # which Humble ignores
    ],
)
def test_only_udp_is_offered_and_discovery_is_left_alone(environment):
    root, changes = configured(**environment)
    assert (texts(root, "type"), texts(root, "useBuiltinTransports")) == (["UDPv4"], ["false"])
    assert (changes, texts(root, "address")) == ({}, [])


def test_localhost_only_is_kept_as_each_distribution_means_it():
    root, changes = configured(version=HUMBLE, ROS_LOCALHOST_ONLY="1")
    assert (texts(root, "interfaceWhiteList/address"), changes) == (
        ["127.0.0.1"],
        {"ROS_LOCALHOST_ONLY": "0"},
    )
    root, changes = configured(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS="127.0.0.2;127.0.0.3"
    )
    assert texts(root, "initialPeersList//address") == ["127.0.0.1", "127.0.0.2", "127.0.0.3"]
    assert len(root.findall(".//metatrafficUnicastLocatorList/locator")) == 1
    assert changes["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "SYSTEM_DEFAULT"


def test_the_owners_profiles_are_kept_and_added_to(tmp_path):
    (tmp_path / "own.xml").write_text(OWN.format("<builtin><avoid_builtin_multicast/></builtin>"))
    root, _ = configured(["/colour", "/depth"], **{PROFILES_FILE: str(tmp_path / "own.xml")})
    (rtps,) = root.findall("profiles/participant/rtps")
    assert [part.tag for part in rtps] == ["builtin", "userTransports", "useBuiltinTransports"]
    assert root.find("profiles")[0].tag == "transport_descriptors"
    readers = {reader.get("profile_name"): texts(reader, "name") for reader in root.iter("data_reader")}
    assert readers == {"/depth": [], "/colour": ["fastdds.unique_network_flows"]}


@pytest.mark.parametrize(
    ("file", "text", "environment"),
    [
        (
            "own.xml",
            OWN.format("<useBuiltinTransports>true</useBuiltinTransports>"),
            {PROFILES_FILE: "own.xml"},
        ),
        ("own.xml", OWN.format(""), {PROFILES_FILE: "own.xml", "ROS_LOCALHOST_ONLY": "1"}),
        ("own.xml", "<dds>", {PROFILES_FILE: "own.xml"}),
        ("other.xml", "", {PROFILES_FILE: "own.xml"}),
        ("other.xml", "", {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"}),
        ("DEFAULT_FASTRTPS_PROFILES.xml", OWN.format(""), {}),
    ],
    ids=["transport", "localhost", "malformed", "absent", "variable", "folder"],
)
def test_a_set_up_that_cannot_be_added_to_stands(monkeypatch, tmp_path, file, text, environment):
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).write_text(text)
    with pytest.raises(OwnSetUp):
        configuration(environment, (), JAZZY)


def test_fast_dds_3_gets_its_own_element_and_variable_names(tmp_path):
    (tmp_path / "own.xml").write_text(OWN.format(""))
    root, _ = configured(version=KILTED, FASTDDS_DEFAULT_PROFILES_FILE=str(tmp_path / "own.xml"))
    assert root.find(".//participant").get("profile_name") == "mine"
    assert [element.tag for element in root.find(".//times")] == ["heartbeat_period"]


@pytest.mark.parametrize(
    ("version", "peers"), [((), ""), ((1, 9), ""), ((3, 7), ""), ((4, 0), ""), (JAZZY, "robot.invalid")]
)
def test_localhost_limit_stays_with_ros_when_fast_dds_might_discard_the_file(version, peers):
    with pytest.raises(OwnSetUp):
        configured(version=version, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS=peers)


def test_discovery_server_requires_super_client_support():
    for version in (HUMBLE, JAZZY, ()):
        check_super_client_support(version)
    with pytest.raises(InputError, match=r"2\.6\.4 .* 2\.6\.7"):
        check_super_client_support((2, 6, 4))


def test_private_graph_rejects_middleware_without_localhost_limit(monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")
    with pytest.raises(InputError, match="RMW_IMPLEMENTATION=rmw_fastrtps_cpp"), private_graph():
        pass


_PRINT_ENDPOINTS = """
import json, psutil, rclpy
from ring.stack.transport import udp_only
middleware = rclpy.get_rmw_implementation_identifier()
with udp_only(["/image"]):
    rclpy.init()
    node = rclpy.create_node("transport_test")
process = psutil.Process()
ports = [connection.laddr.port for connection in process.net_connections("udp")]
segments = [mapping.path for mapping in process.memory_maps() if mapping.path.startswith("/dev/shm/fast")]
print(json.dumps([middleware, ports, segments]))
"""


def test_installed_fast_dds_uses_neither_multicast_nor_shared_memory():
    """The session's environment limits discovery to localhost."""
    result = subprocess.run(
        [sys.executable, "-c", _PRINT_ENDPOINTS], capture_output=True, text=True, timeout=60, check=True
    )
    middleware, ports, segments = json.loads(result.stdout)
    if "fastrtps" not in middleware or os.environ.get("ROS_DISTRO") == "humble":
        pytest.skip("only Fast DDS from Iron on is confined by closing its multicast port")
    multicast_port = 7400 + 250 * int(os.environ["ROS_DOMAIN_ID"])
    assert ports and multicast_port not in ports
    assert (segments, result.stderr) == ([], "")
