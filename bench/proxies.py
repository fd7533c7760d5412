"""Proxies for HTTP and PostgreSQL that count requests and can delay each one."""

import asyncio
import re
import threading
from abc import ABC, abstractmethod
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

HOST = "127.0.0.1"


class Proxy(ABC):
    def __init__(self, upstream_port: int):
        self.upstream_port = upstream_port
        self.port = 0
        self.delay_seconds = 0.0
        self.requests = 0

    async def accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError):
            await self.serve(reader, writer)

    @abstractmethod
    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        """Relays one client's connection until either side ends it."""


class HttpProxy(Proxy):
    """While `recorded` is a dictionary, a request that was seen before is answered from it."""

    recorded: dict[bytes, bytes] | None = None

    def note(self, head: bytes) -> None:
        """Called for each request that has arrived whole, before it is passed on."""
        self.requests += 1

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        upstream: tuple[StreamReader, StreamWriter] | None = None
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                if _header(head, b"expect"):
                    await asyncio.sleep(self.delay_seconds)
                    writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                body = await _body(reader, head)
                self.note(head)
                await asyncio.sleep(self.delay_seconds)

                varying = [_header(head, name) for name in (b"x-amz-target", b"range")]
                key = b"\n".join([head.partition(b"\r\n")[0], *varying, body])
                if self.recorded and key in self.recorded:
                    writer.write(self.recorded[key])
                    continue
                upstream = upstream or await asyncio.open_connection(HOST, self.upstream_port)
                upstream[1].write(head + body)
                answer_head, answer_body = await _answer(upstream[0], head.startswith(b"HEAD "))
                if _header(answer_head, b"connection") == b"close":
                    # moto ends every connection, which AWS does not.
                    upstream[1].close()
                    upstream = None
                    answer_head = re.sub(rb"(?i)\r\nconnection: close", b"", answer_head)
                if self.recorded is not None:
                    self.recorded[key] = answer_head + answer_body
                writer.write(answer_head + answer_body)
        finally:
            if upstream:
                upstream[1].close()


def _header(head: bytes, name: bytes) -> bytes:
    found = re.search(rb"(?i)\r\n" + name + rb": *([^\r]*)", head)
    return found[1] if found else b""


async def _body(reader: StreamReader, head: bytes) -> bytes:
    """The body as it was sent, chunk marks included."""
    if _header(head, b"transfer-encoding") != b"chunked":
        return await reader.readexactly(int(_header(head, b"content-length") or 0))
    body, size = b"", 1
    while size:
        line = await reader.readuntil(b"\r\n")
        size = int(line, 16)
        body += line + await reader.readexactly(size + 2)
    return body


async def _answer(reader: StreamReader, head_only: bool) -> tuple[bytes, bytes]:
    while (head := await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 100"):
        pass
    return head, b"" if head_only else await _body(reader, head)


class PostgresProxy(Proxy):
    """Delays all that the client sends, the login too. Its requests are the queries alone."""

    ENCRYPTION_REQUESTS = (80877103, 80877104)

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        from_server, to_server = await asyncio.open_connection(HOST, self.upstream_port)
        answers = asyncio.create_task(_copy(from_server, writer))
        try:
            async for message in self._messages(reader):
                self.requests += message[:1] in (b"Q", b"E")
                # Not slept, so that messages sent together share one delay.
                asyncio.get_running_loop().call_later(self.delay_seconds, to_server.write, message)
        finally:
            await asyncio.sleep(self.delay_seconds)
            answers.cancel()
            to_server.close()

    async def _messages(self, reader: StreamReader) -> AsyncIterator[bytes]:
        type_bytes = 0  # Messages have a type only after the start-up message.
        while True:
            head = await reader.readexactly(type_bytes + 4)
            body = await reader.readexactly(int.from_bytes(head[-4:], "big") - 4)
            if int.from_bytes(body[:4], "big") not in self.ENCRYPTION_REQUESTS:
                type_bytes = 1
            yield head + body


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with closing(writer), suppress(ConnectionError):
        while data := await reader.read(1 << 16):
            writer.write(data)


@contextmanager
def serving(proxies: Sequence[Proxy]) -> Iterator[None]:
    """Gives each proxy a port, and runs them all in one background thread."""
    started, finished = threading.Event(), threading.Event()

    async def serve() -> None:
        servers = [await asyncio.start_server(p.accept, HOST, 0, backlog=1024) for p in proxies]
        for proxy, server in zip(proxies, servers, strict=True):
            proxy.port = server.sockets[0].getsockname()[1]
        started.set()
        await asyncio.to_thread(finished.wait)
        for server in servers:
            server.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    started.wait()
    try:
        yield
    finally:
        finished.set()
        thread.join()
