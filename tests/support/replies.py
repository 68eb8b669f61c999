# mypy: disable-error-code="import"
"""Checks of the code and text with which a broker closes a channel or a connection.

A `detail` is the reply text after `NAME - `, and must match whole. One that ends in `...` need
only match up to there, for texts that go on in Erlang terms on RabbitMQ.
"""

import contextlib
from typing import Any, Iterator

import pika

from support.client import round_trip

REPLY_NAMES = {
    320: "CONNECTION_FORCED", 403: "ACCESS_REFUSED", 404: "NOT_FOUND", 405: "RESOURCE_LOCKED",
    406: "PRECONDITION_FAILED", 501: "FRAME_ERROR", 503: "COMMAND_INVALID", 504: "CHANNEL_ERROR",
    505: "UNEXPECTED_FRAME", 506: "RESOURCE_ERROR", 530: "NOT_ALLOWED", 540: "NOT_IMPLEMENTED",
    541: "INTERNAL_ERROR",
}


def queue_in_vhost(name: str) -> str:
    return f"queue '{name}' in vhost '/'"


def exchange_in_vhost(name: str) -> str:
    return f"exchange '{name}' in vhost '/'"


def check_reply(close: Any, code: int, detail: str = "...") -> None:
    """`close` is a close method, or pika's exception for one."""
    assert close.reply_code == code, close
    expected = f"{REPLY_NAMES[code]} - {detail}"
    if expected.endswith("..."):
        assert close.reply_text.startswith(expected.removesuffix("..."))
    else:
        assert close.reply_text == expected


def expect_channel_close(channel: Any, code: int,
                         detail: str = "...") -> contextlib.AbstractContextManager[None]:
    """The block must make the broker close `channel`. It may end with a publish or an ack."""
    return _expect(pika.exceptions.ChannelClosedByBroker, channel, code, detail)


def expect_connection_close(channel: Any, code: int,
                            detail: str = "...") -> contextlib.AbstractContextManager[None]:
    """The block must make the broker close the connection that `channel` belongs to."""
    return _expect(pika.exceptions.ConnectionClosedByBroker, channel, code, detail)


@contextlib.contextmanager
def _expect(error: type[Exception], channel: Any, code: int, detail: str) -> Iterator[None]:
    try:
        yield
        round_trip(channel)
    except error as closed:
        check_reply(closed, code, detail)
    except pika.exceptions.ChannelWrongStateError:
        # pika read the close while it flushed a method that has no reply, and only noted it.
        assert isinstance(channel._closing_reason, error)
        check_reply(channel._closing_reason, code, detail)
    else:
        raise AssertionError(f"the broker accepted what should have been a {code}")
