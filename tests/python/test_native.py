"""The extension module itself: hosts that misbehave, the GIL, and Ctrl-C."""

import json
import os
import signal
import threading

import pytest
from harness import Project

from reble._native import call
from reble.core import Reble

# The core asks the host for its catalog's properties and the history table.
HISTORY = json.dumps({"call": "history_rows", "namespace": "sales", "meta_namespace": "_meta"})


def test_a_serve_kept_past_its_host_call_raises():
    kept = []

    def host(request, serve):
        kept.append(serve)
        return json.dumps({"result": None if json.loads(request)["op"] == "load_table" else {}})

    assert json.loads(call(HISTORY, host)) == {"result": []}
    with pytest.raises(RuntimeError, match="after its host call"):
        kept[0]("{}")


def test_a_host_that_raises_gives_an_error_reply():
    def host(request, serve):
        raise LookupError('no "luck" \udc80')

    assert 'no "luck" ?' in json.loads(call(HISTORY, host))["error"]["message"]


def test_a_host_that_returns_no_text_gives_an_error_reply():
    reply = json.loads(call(HISTORY, lambda request, serve: None))
    assert "did not return text" in reply["error"]["message"]


def test_ctrl_c_stops_a_query_and_later_calls_work(tmp_path):
    project = Reble(Project(tmp_path).configure().root)
    # The timer can only fire if the query has let go of the GIL.
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            project.query("select sum(hash(range)) from range(1_000_000_000_000)")
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert project.query("select 1")["data"]["rows"] == [[1]]
