"""Objects in S3. The endpoint and the credentials come from boto3's standard chain."""

import math
import os
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cached_property, lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ladder.errors import LadderError, OutageError
from ladder.storage.disk import explaining_full_disk
from ladder.storage.s3_settings import configure_boto3

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import CopySourceTypeDef, ObjectTypeDef

SCHEME = "s3://"
PROBE = ".probe-"
# A full store may still take a small object, which it keeps in its metadata. This is larger.
PROBE_BYTES = 1 << 18
STARTING_SECONDS = 60
# Up to this size an object takes one request. boto3's transfer manager, which starts threads for each object
# and asks for its size first, pays off only for those that it splits into parts.
SMALL_BYTES = 8 << 20
FULL = "the store is full, or the bucket is over its quota. Delete runs from it, or enlarge it"
NO_DATA = "the store answers but takes no data, as when it is full. Delete runs from it, or enlarge it"
NO_SUCH_KEY = ("404", "NoSuchKey")
# Beside those of 5xx, these answers ask for another try. S3 sends `RequestTimeout` with the status 400.
PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
PASSING_CODES = ("RequestTimeout", "SlowDown", "OperationAborted")

# The server's own message is never shown, as it may repeat the access key.
CAUSES = {
    "InvalidAccessKeyId": "the server does not know the access key (AWS_ACCESS_KEY_ID)",
    "SignatureDoesNotMatch": "the secret key is wrong (AWS_SECRET_ACCESS_KEY)",
    "ExpiredToken": "the credentials have expired",
    "AccessDenied": "the credentials are wrong, or lack the right to list, read, write or delete there",
    "NoSuchBucket": "there is no such bucket. Create it, or check AWS_ENDPOINT_URL",
}


class _InternalError(OutageError):
    """The answer 500, which is also all that SeaweedFS says when it is full."""


def is_s3(source: object) -> bool:
    return str(source).lower().startswith(SCHEME)


@lru_cache(maxsize=1)
def _client(_process: int, _variables: tuple[tuple[str, str], ...]) -> "S3Client":
    """A client takes longer to make than a request does, so one serves while these two stay the same."""
    import boto3
    from botocore.config import Config

    limits = Config(
        connect_timeout=10, max_pool_connections=64, retries={"mode": "standard", "total_max_attempts": 3}
    )
    try:
        return boto3.Session().client("s3", config=limits)
    except ValueError:
        raise LadderError("AWS_ENDPOINT_URL is not a URL such as http://host:8333.") from None


class Prefix:
    """The objects under an `s3://bucket/prefix`, by their names below it."""

    def __init__(self, uri: str) -> None:
        bucket, _, key = uri[len(SCHEME) :].partition("/")
        if not re.fullmatch(r"[\w.-]+", bucket):
            # Not repeated, as it may be `key:secret@bucket`.
            raise LadderError("An S3 URI is s3://BUCKET/KEY. Credentials belong in the environment.")
        self._bucket, self._key = bucket, key.strip("/")
        self._refusing_since: float | None = None

    def __str__(self) -> str:
        return f"{SCHEME}{self._bucket}/{self._key}".rstrip("/")

    def list(self, start: str = "") -> dict[str, str]:
        """Return the ETag of each object whose name begins with `start`."""
        return {name: entry["ETag"] for name, entry in self._entries(start).items()}

    def times(self, start: str) -> dict[str, datetime]:
        """Return when each of them was written, by the server's clock."""
        return {name: entry["LastModified"] for name, entry in self._entries(start).items()}

    def sizes(self, start: str) -> dict[str, int]:
        """Return the bytes in each of them."""
        return {name: entry["Size"] for name, entry in self._entries(start).items()}

    def folders(self) -> Sequence[str]:
        """Return the names of the folders right under the prefix, without listing what is in them."""
        with self._explained():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._full(""), Delimiter="/"
            )
            keys = [entry["Prefix"] for page in pages for entry in page.get("CommonPrefixes", ())]
        return [key.removeprefix(self._full("")).rstrip("/") for key in keys]

    def read(self, name: str, start: int, end: int) -> tuple[bytes, int | None]:
        """Return a range of an object's bytes, and its whole size. That is None if there is no such range."""
        from botocore.exceptions import ClientError, IncompleteReadError

        with self._explained():
            try:
                span = f"bytes={start}-{end - 1}"
                answer = self._client.get_object(Bucket=self._bucket, Key=self._full(name), Range=span)
                with closing(answer["Body"]) as body:
                    content = body.read()
            except IncompleteReadError:
                raise OutageError(f"Cannot use {self}: the server broke off its answer.") from None
            except ClientError as error:
                if error.response["Error"].get("Code") not in (*NO_SUCH_KEY, "InvalidRange"):
                    raise
                return b"", None
        if "ContentRange" not in answer:  # A server may answer with the whole object.
            return content[start:end], len(content)
        return content, int(answer["ContentRange"].rpartition("/")[2])

    def copy(self, source: str, target: str) -> None:
        """Copy an object inside the store, in parts if it is large."""
        with self._explained():
            original: CopySourceTypeDef = {"Bucket": self._bucket, "Key": self._full(source)}
            self._client.copy(original, self._bucket, self._full(target))

    def download(self, name: str, path: Path) -> bool:
        """Return whether the object was there. The file appears whole or not at all."""
        from botocore.exceptions import ClientError

        path.parent.mkdir(parents=True, exist_ok=True)
        with explaining_full_disk(path), self._explained():
            try:
                if not self._download_if_small(name, path):
                    self._client.download_file(self._bucket, self._full(name), str(path))
            except ClientError as error:
                if error.response["Error"]["Code"] not in NO_SUCH_KEY:
                    raise
                return False
        return True

    def _download_if_small(self, name: str, path: Path) -> bool:
        """Return False for a large object or a broken stream. The transfer manager handles both."""
        from botocore.exceptions import HTTPClientError, IncompleteReadError

        answer = self._client.get_object(Bucket=self._bucket, Key=self._full(name))
        with closing(answer["Body"]) as body:
            if answer.get("ContentLength", math.inf) > SMALL_BYTES:
                return False
            try:
                content = body.read()
            except (HTTPClientError, IncompleteReadError):
                return False
        # Two processes may download to the same path in the cache.
        scratch = path.with_name(f".{uuid.uuid4().hex}")
        try:
            scratch.write_bytes(content)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
        return True

    def upload(self, name: str, file: BinaryIO) -> None:
        """Stream the whole file, in parts if it is large."""
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        refusing_since, self._refusing_since = self._refusing_since, None
        try:
            with self._explained():
                if size <= SMALL_BYTES:
                    self._client.put_object(Bucket=self._bucket, Key=self._full(name), Body=file)
                else:
                    self._client.upload_fileobj(file, self._bucket, self._full(name))
        except _InternalError:
            # Empty objects need no room. A store that is starting is like a full one, but not for long.
            self._probe(b"")
            self._refusing_since = refusing_since or time.monotonic()
            is_full = time.monotonic() - self._refusing_since >= STARTING_SECONDS
            raise (LadderError if is_full else OutageError)(f"Cannot use {self}: {NO_DATA}.") from None

    def touch(self, name: str) -> None:
        with self._explained():
            self._client.put_object(Bucket=self._bucket, Key=self._full(name), Body=b"")

    def delete(self, name: str) -> None:
        """A missing object is no error. Google Cloud Storage answers 404 for one, where S3 answers 204."""
        from botocore.exceptions import ClientError

        with self._explained():
            try:
                self._client.delete_object(Bucket=self._bucket, Key=self._full(name))
            except ClientError as error:
                if error.response["Error"].get("Code") not in NO_SUCH_KEY:
                    raise

    def check_writable(self) -> None:
        """Raise a `LadderError` that names the cause, unless objects can be listed, written and deleted."""
        # Listing comes first, because some servers make a missing bucket on the first write.
        self.list(PROBE)
        try:
            self._probe(bytes(PROBE_BYTES))
        except _InternalError:
            self._probe(b"")
            raise LadderError(f"Cannot use {self}: {NO_DATA}.") from None

    def _probe(self, content: bytes) -> None:
        name = PROBE + uuid.uuid4().hex
        with self._explained():
            self._client.put_object(Bucket=self._bucket, Key=self._full(name), Body=content)
        self.delete(name)

    def _entries(self, start: str) -> dict[str, "ObjectTypeDef"]:
        with self._explained():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._full(start)
            )
            found = {
                entry["Key"].removeprefix(self._full("")): entry
                for page in pages
                for entry in page.get("Contents", ())
            }
        # A name becomes a path. Consoles store empty folders as `name/`, and `..` would leave the folder.
        return {name: entry for name, entry in found.items() if not {"", ".", ".."} & set(name.split("/"))}

    def _full(self, name: str) -> str:
        return f"{self._key}/{name}" if self._key else name

    @cached_property
    def _client(self) -> "S3Client":
        configure_boto3()
        variables = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
        return _client(os.getpid(), variables)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from boto3.exceptions import RetriesExceededError
        from botocore import exceptions

        try:
            yield
        except exceptions.ClientError as error:
            code = error.response["Error"].get("Code", "")
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            if status == HTTPStatus.INSUFFICIENT_STORAGE or re.search("StorageFull|QuotaExceeded", code):
                raise LadderError(f"Cannot use {self}: {FULL}.") from None
            is_passing = status > 500 or status in PASSING_STATUSES or code in PASSING_CODES
            kind = _InternalError if status == 500 else OutageError if is_passing else LadderError
            cause = CAUSES.get(code, f"the server answers {code}")
            raise kind(f"Cannot use {self}: {cause}.") from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise LadderError(
                f"Cannot use {self}: no credentials were found. Set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the machine a role."
            ) from None
        except exceptions.SSLError:
            raise LadderError(
                f"Cannot use {self}: TLS failed. Check the endpoint and AWS_CA_BUNDLE."
            ) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError, RetriesExceededError):
            raise OutageError(
                f"Cannot use {self}: the server does not answer (AWS_ENDPOINT_URL chooses it)."
            ) from None
        except exceptions.BotoCoreError as error:
            raise LadderError(f"Cannot use {self}: {error}") from None
