"""Deserializes the messages in a bag."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ring.recording.storage.base import Channel

_MAX_DEFINITION_CHARS = 1 << 15


@cache
def ros2_types() -> Typestore:
    """The messages that ring reads have not changed since ROS 2 began, and older bags do not define them."""
    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def _get_ros1_types() -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC)


def deserialize_message(channel: Channel, data: bytes | memoryview) -> Any:
    """Raises an arbitrary exception if `data` or the channel's definition is corrupt."""
    deserializer = _build_deserializer(channel.message_type, channel.ros1_definition)
    if deserializer is None:
        raise ValueError(f"the definition of {channel.message_type} is unusable")
    return deserializer(data)


@cache
def _build_deserializer(message_type: str, ros1_definition: str) -> Callable[[Any], Any] | None:
    """Returns None instead of raising, so that a failure is cached too."""
    if not ros1_definition:
        return partial(ros2_types().deserialize_cdr, typename=message_type)
    if len(ros1_definition) > _MAX_DEFINITION_CHARS:
        return None
    store = get_typestore(Stores.EMPTY)  # the bag's own definition: RealSense's images have a field more
    try:
        store.register(get_types_from_msg(ros1_definition, message_type))
        is_compatible = _extends_standard_type(store, message_type)
    except Exception:  # the definition's parser raises many exception types
        return None
    return partial(store.deserialize_ros1, typename=message_type) if is_compatible else None


def _extends_standard_type(store: Typestore, message_type: str) -> bool:
    """Whether `store` defines every standard field with its standard type, and adds only scalars."""
    actual = dict(store.fielddefs[message_type][1])
    for name, expected in _get_ros1_types().fielddefs[message_type][1]:
        if actual.pop(name, None) != expected:
            return False
        node_type, detail = expected[1][0] if expected[0] in (Nodetype.ARRAY, Nodetype.SEQUENCE) else expected
        if node_type == Nodetype.NAME and not _extends_standard_type(store, str(detail)):
            return False
    return all(node_type == Nodetype.BASE for node_type, _ in actual.values())
