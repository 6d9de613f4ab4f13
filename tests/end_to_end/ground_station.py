"""Plays the topside end with pymavlink, and prints the first animal's length."""

import os
import struct
import sys
import zlib
from pathlib import Path

os.environ["MAVLINK20"] = "1"

from pymavlink import mavutil

link = mavutil.mavlink_connection(f"udpin:{sys.argv[1]}", dialect="common")
SIGHTING, ANIMAL, STOP = 1, 2, 6


def wait_for(kind, wanted=lambda _: True):
    for _ in range(3000):
        message = link.recv_match(blocking=True, timeout=60)
        assert message.get_type() in ("HEARTBEAT", "NAMED_VALUE_FLOAT", "TIMESYNC", "TUNNEL"), message
        assert (message.get_srcSystem(), message.get_srcComponent()) == (7, 194)
        if message.get_type() == kind and wanted(message):
            return message
    sys.exit(f"never heard the {kind}")


def unwrap(tunnel):
    stuffed, parts = bytes(tunnel.payload[1 : tunnel.payload_length - 1]), []
    while stuffed:
        parts.append(stuffed[1 : stuffed[0]])
        stuffed = stuffed[stuffed[0] :]
    body = b"\0".join(parts)
    assert struct.pack("<I", zlib.crc32(body[:-4])) == body[-4:]
    return body[2:-4]


def command(kind):
    body = bytes([0, 0, kind])
    body += struct.pack("<I", zlib.crc32(body))
    frame = b"\0" + b"".join(bytes([len(part) + 1]) + part for part in body.split(b"\0")) + b"\0"
    link.mav.tunnel_send(7, 194, 0, len(frame), frame.ljust(128, b"\0"))


wait_for("HEARTBEAT")
# The second is another vehicle on the same network.
for system, latitude in [(7, -146_680_000), (255, 1)]:
    link.mav.srcSystem = system
    link.mav.global_position_int_send(0, latitude, 1_454_590_000, 0, -12_340, 0, 0, 0, 0)
link.mav.timesync_send(5, 111)  # An answer meant for someone else.
link.mav.timesync_send(0, 1_234_567_890_123)
answer = wait_for("TIMESYNC")
assert answer.ts1 == 1_234_567_890_123 and 0 < answer.tc1 < 600e9
# Messages are read in order, so that answer shows that the position has been taken in.
Path(sys.argv[2]).touch()
heartbeat = wait_for("HEARTBEAT", lambda beat: beat.system_status == mavutil.mavlink.MAV_STATE_ACTIVE)
assert (heartbeat.type, heartbeat.autopilot) == (18, 8)
for _ in range(12):
    wait_for("TUNNEL", lambda tunnel: unwrap(tunnel)[0] == SIGHTING)
command(STOP)
length = wait_for("NAMED_VALUE_FLOAT", lambda value: value.name == "SC_LENGTH").value
record = unwrap(wait_for("TUNNEL", lambda tunnel: unwrap(tunnel)[0] == ANIMAL))
assert struct.unpack_from("<H", record, 15)[0] == round(10 * length)
wait_for("HEARTBEAT", lambda beat: beat.system_status == mavutil.mavlink.MAV_STATE_STANDBY)
print(length)
