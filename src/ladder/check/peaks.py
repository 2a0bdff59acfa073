"""Measures the most memory that a block of work takes, with the processes that it starts."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

SECONDS_BETWEEN_READINGS = 0.02
# Finding the children walks all of the machine's processes.
SECONDS_BETWEEN_SEARCHES = 1.0


@dataclass
class Peaks:
    """In bytes."""

    host: int = 0
    """What this process and its descendants had in memory at once."""
    gpu: int | None = None
    """How far the use of the first GPU rose. The driver counts it, so CUDA and vLLM are in it."""


@contextmanager
def watching_memory(*, gpu: bool) -> Iterator[Peaks]:
    """Yield the peaks, which are final once the block has ended."""
    peaks, done = Peaks(), threading.Event()
    gpu_before = _gpu_memory() if gpu else 0
    own = psutil.Process()

    def watch(children: list[psutil.Process]) -> None:
        next_search = 0.0
        while True:
            peaks.host = max(peaks.host, _host_memory([own, *children]))
            if gpu:
                peaks.gpu = max(peaks.gpu or 0, _gpu_memory() - gpu_before)
            # A new child is first read after the wait. Until it has started, it shows its parent's memory.
            if time.monotonic() >= next_search:
                children = own.children(recursive=True)
                next_search = time.monotonic() + SECONDS_BETWEEN_SEARCHES
            if done.wait(SECONDS_BETWEEN_READINGS):
                return

    watcher = threading.Thread(target=watch, args=[own.children(recursive=True)], daemon=True)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def _host_memory(processes: Sequence[psutil.Process]) -> int:
    """The processes map the same libraries and weights, so such pages count once. Only Linux tells them."""
    private, mapped = 0, 0
    for process in processes:
        with suppress(psutil.Error):  # it has ended
            memory = process.memory_info()
            shared = getattr(memory, "shared", 0)
            private += memory.rss - shared
            mapped = max(mapped, shared)
    return private + mapped


def _gpu_memory() -> int:
    import torch

    free, total = torch.cuda.mem_get_info(0)
    return total - free
