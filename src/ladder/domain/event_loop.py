"""Runs a user's coroutines on one lasting event loop, as a client of a server belongs to its first loop."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

_starting = threading.Lock()


def is_async(function: Callable[..., Any]) -> bool:
    """Whether it is an `async def`, a `functools.partial` of one, or an object whose `__call__` is one."""
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def awaited(result: Any) -> Any:
    """Return the result, or wait for it if it is awaitable. The calls of several threads overlap."""
    if not inspect.isawaitable(result):
        return result
    with _starting:
        loop = _loop(os.getpid())
    value, error = asyncio.run_coroutine_threadsafe(_outcome(result), loop).result()
    if error:
        raise error
    return value


async def _outcome(result: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """`sys.exit` would end the loop itself, and a cancellation would pass for the caller's."""
    try:
        return await result, None
    except SystemExit as error:
        return None, error
    except asyncio.CancelledError:
        return None, RuntimeError("the coroutine was cancelled")


@cache
def _loop(_pid: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
