"""Counts a command's requests, and kills it at one of those that write."""

import time
from asyncio import StreamReader, StreamWriter
from collections.abc import Callable

from bench.proxies import HttpProxy


class Traffic:
    def __init__(self, catalog_port: int, storage_port: int):
        self.catalog, self.storage = _Tap(catalog_port, self), _Tap(storage_port, self)
        self.connections = 0
        self.writes = 0
        self.on_write: Callable[[int], None] = lambda _: None

    def reset(self, on_write: Callable[[int], None]) -> None:
        self.catalog.requests = self.storage.requests = self.writes = 0
        self.on_write = on_write

    def settle(self) -> None:
        """Waits for the servers to finish what a killed command had sent."""
        while self.connections:
            time.sleep(0.005)


class _Tap(HttpProxy):
    def __init__(self, port: int, traffic: Traffic):
        super().__init__(port)
        self.traffic = traffic

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        self.traffic.connections += 1
        try:
            await super().serve(reader, writer)
        finally:
            self.traffic.connections -= 1

    def note(self, head: bytes) -> None:
        # The request still lands after a kill, so the command dies with its outcome unknown.
        super().note(head)
        if not head.startswith((b"GET ", b"HEAD ")):
            self.traffic.writes += 1
            self.traffic.on_write(self.traffic.writes)
