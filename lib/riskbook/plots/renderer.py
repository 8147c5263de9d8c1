"""Charts are drawn by another process, since the renderer aborts its own when short of memory."""

import atexit
import json
import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache

_SERVER = """
import json, sys, vl_convert
for line in sys.stdin:
    try:
        answer = {"svg": vl_convert.vegalite_to_svg(line)}
    except ValueError as error:
        answer = {"error": str(error)}
    print(json.dumps(answer), flush=True)
"""


class RenderError(RuntimeError):
    """The chart could not be drawn."""


def to_svg(spec: object) -> Future[str]:
    """Start drawing a Vega-Lite specification. The result is the text of an SVG image."""
    return _queue(os.getpid()).submit(_draw, json.dumps(spec))


def warm_up() -> None:
    """Start the renderer now, which takes a second, so that it is ready when there are charts."""
    to_svg({"mark": "point", "title": "fonts", "data": {"values": [{}]}})


@cache
def _queue(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked one must not use its parent's."""
    return ThreadPoolExecutor(1)


@cache
def _server(process: int) -> subprocess.Popen[str]:
    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-c", _SERVER]
    server = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    )
    atexit.register(_stop, server)
    return server


def _stop(server: subprocess.Popen[str]) -> None:
    with suppress(OSError), server:
        server.kill()


def _draw(spec: str) -> str:
    try:
        server = _server(os.getpid())
        if server.poll() is not None:  # as after Ctrl-C in a notebook
            _server.cache_clear()
            server = _server(os.getpid())
        assert server.stdout is not None
        print(spec, file=server.stdin, flush=True)
        answer = json.loads(server.stdout.readline())
    except OSError, ValueError:
        raise RenderError("The chart renderer stopped. It cannot run under `ulimit -v`.") from None
    if "error" in answer:
        raise RenderError(answer["error"])
    return str(answer["svg"])
