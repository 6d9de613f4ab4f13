"""Reads a recording with MCAP's own packages, and prints how many frames, pictures and animals it holds."""

import io
import json
import sys
from collections import Counter
from pathlib import Path

from mcap.exceptions import EndOfFile
from mcap.reader import NonSeekingReader, make_reader
from mcap_ros1.decoder import DecoderFactory

data = Path(sys.argv[1]).read_bytes()
reader, images, counts = make_reader(io.BytesIO(data), validate_crcs=True), DecoderFactory(), Counter()
for schema, channel, message in reader.iter_messages():
    counts[channel.topic] += 1
    if channel.topic.startswith("/camera/"):
        image = images.decoder_for(channel.message_encoding, schema)(message.data)
        assert (image.format, image.data[:2], image.data[-2:]) == ("jpeg", b"\xff\xd8", b"\xff\xd9")
        assert image.header.stamp.to_nsec() == message.log_time
    else:
        assert json.loads(schema.data)["type"] == "object" and isinstance(json.loads(message.data), dict)
assert counts["/settings"] == 1 and counts["/status"] >= 1
assert reader.get_summary().statistics.message_count == counts.total()

# Cut off as by a power failure, it still reads from the start.
topics = []
try:
    for _, channel, _ in NonSeekingReader(io.BytesIO(data[: len(data) // 2])).iter_messages(log_time_order=False):
        topics.append(channel.topic)
except EndOfFile:
    pass
assert topics[0] == "/settings"
print(counts["/frames"], counts["/camera/left"] + counts["/camera/both"], counts["/animals"])
