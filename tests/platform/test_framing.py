"""Whatever a message holds and however the stream is cut, it is read as that one message."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from ayenay.client.broker import Broker


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=4).map(b"".join)


# The broker splits its line only at spaces and tabs, and ends it at a line feed.
subjects = made_of(b"a", b".", b"1", b"\x0b", b"\x0c", b"\r", b"\xff")
contents = made_of(b"0", b"7", b" ", b"\r\n", b"PING\r\n", b"MSG a 1 0\r\n\r\n", b"NATS/1.0\r\n")
messages = st.tuples(st.integers(1, 99), subjects.filter(bool), subjects, contents, contents)


def framed(gap, sid, subject, reply, body, headers):
    words = [b"HMSG" if headers else b"MSG", subject, b"%d" % sid, reply, headers and b"%d" % len(headers)]
    return b"%b %d\r\n%b%b\r\n" % (gap.join(filter(None, words)), len(headers + body), headers, body)


class Recorder(Broker):
    def __init__(self):
        super().__init__()
        self.seen = []

    async def _process_msg(self, *message):
        self.seen.append(message)

    async def _process_ping(self):
        self.seen.append("ping")


@given(st.lists(messages | st.just("ping"), max_size=5), st.integers(1, 200), st.sampled_from([b" ", b"  "]))
def test_a_stream_is_read_as_it_was_framed(sent, step, gap):
    stream = b"".join(b"PING\r\n" if each == "ping" else framed(gap, *each) for each in sent)

    async def read():
        broker = Recorder()
        for start in range(0, len(stream), step):
            await broker._ps.parse(stream[start : start + step])
        return broker.seen

    assert asyncio.run(read()) == sent
