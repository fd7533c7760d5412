"""The least MCP client that can time a tool call, so that the time is the server's."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from bench.process import BenchmarkError, Cost, Finished, environment
from bench.project import Project


class McpClient:
    def __init__(self, requests: IO[str], replies: IO[str]) -> None:
        self._requests = requests
        self._replies = replies
        self._last_id = 0
        client = {"name": "bench", "version": "1"}
        self._request(
            "initialize",
            {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        )
        self._send({"method": "notifications/initialized"})

    def call(self, tool: str, **arguments: str) -> Finished:
        start = time.perf_counter()
        result = self._request("tools/call", {"name": tool, "arguments": arguments})
        cost = Cost(time.perf_counter() - start)
        envelope = result["content"][0]["text"]
        if not json.loads(envelope)["ok"]:
            raise BenchmarkError(f"{tool} failed: {envelope}")
        return Finished(cost, envelope)

    def _request(self, method: str, parameters: dict[str, Any]) -> Any:
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": parameters})
        line = self._replies.readline()
        reply = json.loads(line) if line else {}
        if "result" not in reply:
            raise BenchmarkError(f"{method} failed: {line or 'the server has ended'}")
        return reply["result"]

    def _send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._requests, flush=True)


@contextmanager
def serve(project: Project) -> Iterator[McpClient]:
    with subprocess.Popen(
        [project.program, "mcp"],
        cwd=project.folder,
        env=environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        assert server.stdin and server.stdout
        yield McpClient(server.stdin, server.stdout)
