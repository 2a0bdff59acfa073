"""Runs one training process for each GPU. This process calls them, and writes variants and results.

Each waits for its next call on a socket of its own, and so at no collective that could time out.
"""

import os
import socket
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Client, Connection, wait
from operator import methodcaller
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from ladder.config import Config
from ladder.errors import LadderError
from ladder.storage.files import Record
from ladder.trainer.launch import launch
from ladder.trainer.world import World

MODULE, SOCKET = "ladder.trainer.ttrl", "ranks"
# How long torchrun may take to say how a process ended.
VERDICT_SECONDS = 60

Ranks = Callable[[methodcaller], list[Any]]
"""Makes the call on every `Rank`, and returns their replies in order."""


class RankError(Exception):
    """An unexpected exception in a rank. Its traceback is this one's note."""


class Session(Record):
    """The file that the ranks are started with."""

    config: Config
    folder: Path
    """Only its owner can enter it. It holds the socket."""


@dataclass(frozen=True)
class _Failure:
    error: Exception


@contextmanager
def launched_ranks(config: Config) -> Iterator[Ranks]:
    """If the block fails, the processes end at once, whatever they are doing."""
    with TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool, ExitStack() as sockets:
        listener = sockets.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(Path(folder, SOCKET)))
        listener.listen(config.train.processes)
        session = Session(config=config, folder=Path(folder))
        torchrun = pool.submit(launch, config.train, session, module=MODULE, advice="")
        arrived: list[Connection] = []
        while len(arrived) < config.train.processes:
            _ready([listener], torchrun)
            arrived.append(sockets.enter_context(Connection(listener.accept()[0].detach())))
        numbers = _replies(arrived, torchrun)
        connections = [arrived[numbers.index(rank)] for rank in range(len(arrived))]
        yield partial(_ask, connections, torchrun)
        _tell(connections, None)
        torchrun.exception()


def _ask(connections: Sequence[Connection], torchrun: Future[None], call: methodcaller) -> list[Any]:
    _tell(connections, call)
    return _replies(connections, torchrun)


def _tell(connections: Sequence[Connection], call: methodcaller | None) -> None:
    for connection in connections:
        with suppress(ConnectionError):  # the lack of a reply shows it
            connection.send(call)


def _replies(connections: Sequence[Connection], torchrun: Future[None]) -> list[Any]:
    """Raise at the first failure: the other ranks may be waiting for the one that failed."""
    replies: dict[Connection, Any] = {}
    while waiting := [connection for connection in connections if connection not in replies]:
        try:
            replies |= {connection: connection.recv() for connection in _ready(waiting, torchrun)}
        except (EOFError, OSError):
            _raise_ending(torchrun)
        for reply in replies.values():
            if isinstance(reply, _Failure):
                raise reply.error
    return [replies[connection] for connection in connections]


def _ready(sources: Sequence[Any], torchrun: Future[None]) -> list[Any]:
    while not (ready := wait(sources, timeout=0.2)):
        if torchrun.done():
            _raise_ending(torchrun)
    return ready


def _raise_ending(torchrun: Future[None]) -> NoReturn:
    with suppress(TimeoutError):
        if error := torchrun.exception(VERDICT_SECONDS):
            raise error from None
    raise LadderError(
        "A training process ended before its work was done. "
        "Its output may say why. Run the same command again."
    ) from None


def serve(session: Session, open_rank: Callable[[], AbstractContextManager[object]]) -> None:
    """In a launched process, answer calls on the rank until there are no more."""
    connection = Client(str(session.folder / SOCKET))
    connection.send(World.of(session.config.train).rank)
    calls: SimpleQueue[methodcaller | None] = SimpleQueue()
    listening = threading.Thread(target=_listen, args=[connection, calls], daemon=True)
    listening.start()
    with ExitStack() as stack:
        try:
            rank = stack.enter_context(open_rank())
            for call in iter(calls.get, None):
                connection.send(call(rank))
        except Exception as error:
            with suppress(ConnectionError):
                connection.send(_Failure(_portable(error)))
            # Were it to end first, the other ranks would report that in place of the cause.
            listening.join()


def _listen(connection: Connection, calls: SimpleQueue[methodcaller | None]) -> None:
    try:
        for call in iter(connection.recv, None):
            calls.put(call)
    except (EOFError, OSError):
        os._exit(1)
    calls.put(None)


def _portable(error: Exception) -> Exception:
    """A library's exception may not survive pickling."""
    if isinstance(error, LadderError):
        return LadderError(str(error))
    plain = RankError(f"{type(error).__name__}: {error}")
    plain.add_note("".join(traceback.format_exception(error)))
    return plain
