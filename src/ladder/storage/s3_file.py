"""An object in S3 as a file, of which only the parts that are read are downloaded."""

import io
import os

from ladder.storage.s3 import Prefix

# Parquet has its index at the end, and pyarrow reads this much of it first. A small object takes one request.
TAIL_BYTES = 1 << 16


class S3File(io.RawIOBase):
    """Opening or reading it raises `FileNotFoundError` if the object is gone, or has another size by now."""

    def __init__(self, prefix: Prefix, name: str, size: int) -> None:
        self._prefix, self._name, self._size = prefix, name, size
        self._position = 0
        self._tail_start = max(size - TAIL_BYTES, 0)
        self._tail = self._fetch(self._tail_start, size)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        end = self._size if size < 0 else min(start + size, self._size)
        self._position = max(start, end)
        of_tail = self._tail[max(start - self._tail_start, 0) : max(end - self._tail_start, 0)]
        return self._fetch(start, min(end, self._tail_start)) + of_tail

    def _fetch(self, start: int, end: int) -> bytes:
        if start >= end:
            return b""
        content, size = self._prefix.read(self._name, start, end)
        if size != self._size:
            raise FileNotFoundError(f"{self._prefix}/{self._name}")
        return content
