"""The new folder that `--out` names for an export, on this machine or in S3."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from ladder.errors import LadderError
from ladder.storage.disk import explaining_full_disk
from ladder.storage.files import atomic
from ladder.storage.mirror import upload_folder
from ladder.storage.retry import retrying
from ladder.storage.s3 import Prefix, is_s3


class Destination:
    """Refuses a folder that is taken at once, before any work is spent on its content."""

    def __init__(self, out: str) -> None:
        place: Prefix | Path = Prefix(out) if is_s3(out) else Path(out).expanduser().resolve()
        is_taken = (
            bool(place.list()) if isinstance(place, Prefix) else place.is_file() or any(place.glob("*"))
        )
        if is_taken:
            raise LadderError(f"{out} is not empty. Change --out.")
        if isinstance(place, Prefix):
            place.check_writable()
        self._place = place

    @property
    def name(self) -> str:
        """The folder's last name, which may be published."""
        return PurePosixPath(str(self._place)).name

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a path at which to make the folder. It becomes the destination if the block succeeds."""
        if isinstance(self._place, Path):
            with atomic(self._place) as scratch:
                yield scratch
            return
        with TemporaryDirectory() as above, explaining_full_disk(Path(above)):
            yield Path(above, "export")
            retrying(upload_folder)(Path(above, "export"), self._place)
