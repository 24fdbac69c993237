"""The daemon's own reading of MQTT packets, against what paho writes."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from kinwatch.inputs.router import MAX_PAYLOAD_BYTES
from kinwatch.system.mqtt.packets import Publication, Splitter

PING_ANSWER = b"\xd0\x00"
PUBLICATIONS = st.builds(
    lambda topic, payload, times, retained, kept: Publication(topic, payload * times, retained, *kept),
    st.text("aé/😀", min_size=1),
    st.binary(),
    st.sampled_from([1, 30, 3000]),
    st.booleans(),
    st.just((0, 0, False)) | st.tuples(st.just(1), st.integers(1, 65535), st.booleans()),
)


def written(each, is_v5=True, note=""):
    protocol = MQTTProtocolVersion.MQTTv5 if is_v5 else MQTTProtocolVersion.MQTTv311
    client, packets = Client(CallbackAPIVersion.VERSION2, protocol=protocol), []
    client._sock, client._packet_queue = True, lambda _, packet, *__: packets.append(bytes(packet))
    properties = Properties(PacketTypes.PUBLISH)
    if note:
        properties.UserProperty = ("note", note)
    fields = (each.payload, each.qos, each.retained, each.is_resent)
    client._send_publish(each.packet_id, each.topic.encode(), *fields, properties=properties)
    client._sock = None
    return packets[0]


def split(data, cuts, is_v5=True):
    splitter = Splitter(has_properties=is_v5)
    return [each for a, b in pairwise([0, *sorted(cuts), len(data)]) for each in splitter.feed(data[a:b])]


@given(st.lists(PUBLICATIONS | st.just(PING_ANSWER)), st.booleans(), st.sampled_from([0, 5, 300]), st.data())
def test_packets_come_out_as_they_went_in_however_they_are_cut(packets, is_v5, note_length, data):
    wire = b"".join(
        each if each == PING_ANSWER else written(each, is_v5, "n" * note_length) for each in packets
    )
    cuts = range(len(wire)) if len(wire) < 500 else data.draw(st.sets(st.integers(0, len(wire))))
    assert split(wire, cuts, is_v5) == packets


@pytest.mark.parametrize("size", [MAX_PAYLOAD_BYTES, MAX_PAYLOAD_BYTES + 1, 1_100_000, 9_000_000])
@pytest.mark.parametrize("stride", [9999, 10**7])
def test_of_a_payload_that_is_too_long_only_enough_is_kept_to_refuse_it(size, stride):
    after = Publication("next", b"{}", False, 0, 0, False)
    wire = written(Publication("long", b"x" * size, False, 1, 7, False)) + written(after)
    long, following = split(wire, range(0, len(wire), stride))
    assert (long.topic, long.packet_id, len(long.payload)) == ("long", 7, min(size, MAX_PAYLOAD_BYTES + 1))
    assert following == after


def test_a_payload_that_is_too_long_is_refused_before_it_has_all_come():
    wire = written(Publication("long", bytes(9_000_000), False, 0, 0, False))
    assert [each.topic for each in split(wire[:100_000], ())] == ["long"]


@pytest.mark.parametrize(
    "wire",
    [b"\x30\xff\xff\xff\xff\x01", b"\x30\x03\x00\x09a", b"\x30\x04\x00\x01a\x05", b"\x20\xff\xff\xff\x7f"],
)
def test_what_is_not_mqtt_is_an_error(wire):
    with pytest.raises(ValueError, match=r"length|shorter|bytes"):
        split(wire, ())
