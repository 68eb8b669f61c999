"""A queue's routes for browsing, deleting and redriving."""

from typing import Any, Iterator
from urllib.parse import urlencode

from support.api import Api, path


def payloads(items: list[Any]) -> str:
    return " ".join(item["payload"] for item in items)


class Browser:
    def __init__(self, api: Api, queue: str, vhost: str = "/") -> None:
        self.api = api
        self.route = path("queues", vhost, queue)

    def page_route(self, **query: object) -> str:
        """A list repeats its parameter."""
        return f"{self.route}/messages?{urlencode(query, doseq=True)}"

    def pages(self, **query: object) -> Iterator[list[Any]]:
        while True:
            page = self.api.get(self.page_route(**query))
            yield page["items"]
            if page["next"] is None:
                return
            query["after"] = page["next"]

    def items(self, **query: object) -> list[Any]:
        return [item for page in self.pages(**query) for item in page]

    def ids(self, labels: str) -> list[str]:
        """Of the messages whose payloads are the words of `labels`."""
        found = {item["payload"]: item["id"] for item in self.items()}
        return [found[label] for label in labels.split()]

    def delete(self, ids: list[str]) -> Any:
        return self.api.post(f"{self.route}/messages/delete", {"ids": ids})

    def redrive(self, **body: object) -> Any:
        return self.api.post(f"{self.route}/redrive", body)
