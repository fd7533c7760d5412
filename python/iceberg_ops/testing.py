"""Stand-ins for `requests`, to test code that uses `PolarisClient` without a server."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterable
from typing import Any

__all__ = ["FakeResponse", "FakeSession"]


class FakeResponse:
    """Its body is `json_data`, or else `text`."""

    def __init__(self, status_code: int = 200, json_data: Any = None, text: str = "") -> None:
        self.status_code = status_code
        self.text = text if json_data is None else json.dumps(json_data)

    @property
    def ok(self) -> bool:
        return self.status_code < 400

    def json(self) -> Any:
        return json.loads(self.text)


class FakeSession:
    """Gives its `responses` in turn, and raises those that are exceptions.

    `calls` has a dict for each request, with `method`, `url` and the keywords.
    """

    def __init__(self, responses: Iterable[FakeResponse | Exception] = ()) -> None:
        self.responses = deque(responses)
        self.calls: list[dict[str, Any]] = []

    def request(self, method: str, url: str, **options: Any) -> FakeResponse:
        self.calls.append({"method": method.upper(), "url": url, **options})
        if not self.responses:
            raise AssertionError(f"no response is left for {method.upper()} {url}")
        response = self.responses.popleft()
        if isinstance(response, Exception):
            raise response
        return response

    def get(self, url: str, **options: Any) -> FakeResponse:
        return self.request("GET", url, **options)

    def post(self, url: str, **options: Any) -> FakeResponse:
        return self.request("POST", url, **options)
