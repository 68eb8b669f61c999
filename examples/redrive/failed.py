"""Lists the failed invoices, deletes a customer's, or moves them all back, over the HTTP API."""

import base64
import json
import os
import sys
from typing import Any, Iterator
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import pika

# The login and the virtual host are those of the AMQP clients.
AMQP = pika.URLParameters(os.environ.get("AMQP_URL", "amqp://guest:guest@localhost:5672/"))
HTTP_URL = os.environ.get("HTTP_URL", "http://localhost:15672").rstrip("/")
QUEUE_URL = f"{HTTP_URL}/api/queues/{quote(AMQP.virtual_host, safe='')}/invoices.failed"


def call(route: str, body: dict[str, Any] | None = None) -> Any:
    """A POST if there is a body, and else a GET."""
    login = base64.b64encode(f"{AMQP.credentials.username}:{AMQP.credentials.password}".encode())
    data = None if body is None else json.dumps(body).encode()
    request = Request(f"{QUEUE_URL}/{route}", data, {"Authorization": f"Basic {login.decode()}",
                                                     "Content-Type": "application/json"})
    try:
        with urlopen(request) as reply:
            return json.load(reply)
    except HTTPError as refusal:
        sys.exit(f"error: {refusal.code} {refusal.read().decode()}")


def browse(**query: str) -> Iterator[Any]:
    while True:
        page = call(f"messages?{urlencode(query)}")
        yield from page["items"]
        if page["next"] is None:
            return
        query["after"] = page["next"]


def main(arguments: list[str]) -> None:
    match arguments:
        case ["list"]:
            for item in browse():
                death = item["properties"]["headers"]["x-death"][0]
                print(f"{item['payload']}: {death['reason']} in {death['queue']}")
        case ["delete", customer]:
            ids = [item["id"] for item in browse(filter=f"customer={customer}")]
            print("deleted", call("messages/delete", {"ids": ids})["deleted"])
        case ["redrive"]:
            print("moved", call("redrive", {})["moved"])
        case _:
            sys.exit("usage: failed.py list | delete CUSTOMER | redrive")


if __name__ == "__main__":
    main(sys.argv[1:])
