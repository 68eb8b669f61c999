# mypy: disable-error-code="import"
"""A small AMQP client on a bare socket, for frame-level tests and for bulk traffic.

It sends only what it is told to and hides nothing that it receives, heartbeats apart.
Methods are pika.spec objects.
"""

import io
import socket
import struct
import time
from typing import Any, Iterable, NamedTuple
from urllib.parse import unquote, urlsplit

from pika import spec

from support import wire
from support.replies import check_reply
from support.waiting import PATIENCE_SECONDS

CAPABILITIES = {"authentication_failure_close": True, "consumer_cancel_notify": True}


class Frame(NamedTuple):
    kind: int
    channel: int
    payload: bytes


class RawMessage(NamedTuple):
    method: Any
    properties: bytes
    body: bytes


class Confirms:
    """Follows a channel's confirms, and checks that each settles a publish still pending."""

    def __init__(self) -> None:
        self.published = 0
        self.pending: set[int] = set()

    def note_publish(self) -> None:
        self.published += 1
        self.pending.add(self.published)

    def note_ack(self, ack: Any) -> None:
        assert ack.delivery_tag in self.pending, f"{ack} confirms no pending publish"
        if ack.multiple:
            self.pending = {tag for tag in self.pending if tag > ack.delivery_tag}
        else:
            self.pending.remove(ack.delivery_tag)


class RawClient:
    """Connects the socket and no more; `open` goes on to a connection with channel 1 open."""

    def __init__(self, url: str, connected: socket.socket | None = None) -> None:
        address = urlsplit(url)
        self.user = unquote(address.username or "guest")
        self.password = unquote(address.password or "guest")
        self.frame_max = wire.FRAME_MAX
        self.confirms = Confirms()
        self.socket = connected or socket.create_connection(
            (address.hostname, address.port or 5672), PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._reader = io.BufferedReader(self.socket.makefile("rb", buffering=0), 256 * 1024)

    def start(self, header: bytes = wire.PROTOCOL_HEADER) -> Any:
        """Returns connection.start."""
        self.send_bytes(header)
        return self.expect(spec.Connection.Start, 0)

    def log_in(self, mechanism: str = "PLAIN", response: bytes | None = None,
               **client_properties: Any) -> None:
        """Sends connection.start-ok."""
        if response is None:
            response = f"\0{self.user}\0{self.password}".encode()
        properties = {"capabilities": CAPABILITIES, **client_properties}
        self.send(spec.Connection.StartOk(properties, mechanism, response, "en_US"), 0)

    def tune(self, channel_max: int = 2047, frame_max: int = wire.FRAME_MAX, heartbeat: int = 0,
             **client_properties: Any) -> None:
        """Takes the handshake as far as connection.tune-ok."""
        self.start()
        self.log_in(**client_properties)
        self.expect(spec.Connection.Tune, 0)
        self.send(spec.Connection.TuneOk(channel_max, frame_max, heartbeat), 0)
        self.frame_max = frame_max or wire.FRAME_MAX

    def open(self, **options: Any) -> "RawClient":
        """The whole handshake, with `options` as for `tune`, then channel 1."""
        self.tune(**options)
        self.call(spec.Connection.Open("/"), 0)
        self.call(spec.Channel.Open())
        return self

    def close(self) -> None:
        """The closing handshake. Deliveries still on their way are discarded."""
        self.send(spec.Connection.Close(200, "done", 0, 0), 0)
        while (frame := self.read_frame()).channel != 0 or frame.kind != wire.METHOD:
            pass
        assert int.from_bytes(frame.payload, "big") == spec.Connection.CloseOk.INDEX, frame
        self.drop()

    def drop(self) -> None:
        """Closes the socket without a word."""
        self._reader.close()
        self.socket.close()

    def send_bytes(self, *pieces: bytes) -> None:
        self.socket.sendall(b"".join(pieces))

    def send(self, method: Any, channel: int = 1, arguments: bytes | None = None) -> None:
        self.send_bytes(wire.method_frame(channel, method, arguments))

    def call(self, method: Any, channel: int = 1, arguments: bytes | None = None) -> Any:
        """Sends `method`; the next method to arrive must be its -ok, which is returned."""
        self.send(method, channel, arguments)
        reply = self.read_method(channel)
        assert reply.NAME == method.NAME + "Ok", reply
        return reply

    def round_trip(self, channel: int = 1) -> None:
        """Shows that the channel works, and that nothing else was on its way to us."""
        self.call(spec.Exchange.Declare(0, "amq.direct", "direct", passive=True), channel)

    def message_count(self, queue: str, channel: int = 1) -> int:
        reply = self.call(spec.Queue.Declare(queue=queue, passive=True), channel)
        return int(reply.message_count)

    def publish(self, routing_key: str, body: bytes, properties: bytes = wire.NO_PROPERTIES,
                channel: int = 1, **options: Any) -> None:
        """`options` are basic.publish's other fields."""
        method = spec.Basic.Publish(routing_key=routing_key, **options)
        self.send_bytes(wire.method_frame(channel, method),
                        wire.content_frames(channel, body, properties, self.frame_max))

    def publish_confirmed(self, routing_key: str, messages: Iterable[tuple[bytes, bytes]],
                          exchange: str = "", window: int = 2000) -> None:
        """Publishes (body, properties) pairs on channel 1, and returns when all are confirmed."""
        self.call(spec.Confirm.Select())
        method = wire.method_frame(1, spec.Basic.Publish(0, exchange, routing_key))
        for body, properties in messages:
            self.send_bytes(method, wire.content_frames(1, body, properties, self.frame_max))
            self.confirms.note_publish()
            if len(self.confirms.pending) >= window:
                self._await_confirms(window // 2)
        self._await_confirms(0)

    def get(self, queue: str, no_ack: bool = True, channel: int = 1) -> RawMessage:
        """The next message, which must be there."""
        reply = self.call(spec.Basic.Get(queue=queue, no_ack=no_ack), channel)
        return self.read_content(reply, channel)

    def consume(self, queue: str, channel: int = 1, **options: Any) -> str:
        """Returns the consumer tag."""
        return str(self.call(spec.Basic.Consume(queue=queue, **options), channel).consumer_tag)

    def read_bytes(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise ConnectionError("the broker closed the socket")
        return data

    def read_frame(self) -> Frame:
        kind, channel, size = struct.unpack(">BHI", self.read_bytes(7))
        rest = self.read_bytes(size + 1)
        assert rest[-1] == 0xCE, "bad frame end"
        return Frame(kind, channel, rest[:-1])

    def read_method(self, channel: int | None = None) -> Any:
        """The next frame, which must be a method, and on `channel` if that is given."""
        frame = self._read_frame_of(wire.METHOD)
        method = spec.methods[int.from_bytes(frame.payload[:4], "big")]()
        method.decode(frame.payload, 4)
        assert channel in (None, frame.channel), f"{method} came on channel {frame.channel}"
        return method

    def expect(self, method_class: Any, channel: int = 1) -> Any:
        method = self.read_method(channel)
        assert isinstance(method, method_class), method
        return method

    def read_content(self, method: Any, channel: int = 1) -> RawMessage:
        """Reads the header and body that follow `method`."""
        header = self._read_frame_of(wire.HEADER)
        assert header.channel == channel
        missing = int.from_bytes(header.payload[4:12], "big")
        pieces = []
        while missing:
            pieces.append(self._read_frame_of(wire.BODY).payload)
            assert len(pieces[-1]) <= min(missing, self.frame_max - wire.FRAME_OVERHEAD)
            missing -= len(pieces[-1])
        return RawMessage(method, header.payload[12:], b"".join(pieces))

    def read_delivery(self, channel: int = 1) -> RawMessage:
        return self.read_content(self.expect(spec.Basic.Deliver, channel), channel)

    def read_until_closed(self) -> bytes:
        """All that arrives before the broker closes or resets the socket."""
        data = bytearray()
        deadline = time.monotonic() + PATIENCE_SECONDS
        try:
            while piece := self._reader.read1():
                assert time.monotonic() < deadline, "the broker keeps the socket open"
                data += piece
        except ConnectionResetError:
            pass
        return bytes(data)

    def expect_channel_close(self, code: int, detail: str = "...", channel: int = 1) -> Any:
        """Returns channel.close, unanswered. See support.replies for `detail`."""
        close = self.expect(spec.Channel.Close, channel)
        check_reply(close, code, detail)
        return close

    def expect_connection_close(self, code: int, detail: str = "...") -> Any:
        """Returns connection.close, unanswered."""
        close = self.expect(spec.Connection.Close, 0)
        check_reply(close, code, detail)
        return close

    def _read_frame_of(self, kind: int) -> Frame:
        while (frame := self.read_frame()).kind == wire.HEARTBEAT:
            pass
        assert frame.kind == kind, frame
        return frame

    def _await_confirms(self, still_pending: int) -> None:
        while len(self.confirms.pending) > still_pending:
            self.confirms.note_ack(self.expect(spec.Basic.Ack))
