"""Real servers on loopback, for `make pipeline-demo` and the tests. `make tools` installs their programs."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import boto3

TOOLS = Path(__file__).parents[1] / ".tools" / "bin"
LOOPBACK = "127.0.0.1"
BUCKET = "ladder"
START_SECONDS = 180

# Nothing here has any business with another host.
QUIET = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def find_tool(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join([str(TOOLS), os.environ.get("PATH", "")]))


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in held]


def answers(url: str) -> Callable[[], object]:
    return lambda: build_opener(ProxyHandler({})).open(url, timeout=5).close()


class Server:
    """A process that can be stopped, and started again on the same ports and files."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        log: Path,
        ready: Callable[[], object],
        env: Mapping[str, str] = QUIET,
    ) -> None:
        self._command, self._log, self._ready, self._env = command, log, ready, env
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command,
                stdout=log,
                stderr=log,
                env={**os.environ, **QUIET, **self._env},
                cwd=self._log.parent,
                start_new_session=True,
            )
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(Exception):  # each client has its own way to say "not yet"
                self._ready()
                return
            time.sleep(0.3)
        self.stop()
        raise RuntimeError(
            f"{self._command[0]} did not start:\n{self._log.read_text(errors='replace')[-3000:]}"
        )

    def stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    @contextmanager
    def running(self) -> Iterator["Server"]:
        try:
            self.start()
            yield self
        finally:
            self.stop()


def seaweedfs(folder: Path) -> tuple[Server, dict[str, str]]:
    """Return an S3 server with the bucket `BUCKET`, and the environment of its clients."""
    services = [
        f"{name}.port{kind}" for name in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = dict(zip(services, free_ports(len(services)), strict=True))
    env = {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
    }
    command = [
        *(
            find_tool("weed") or "weed",
            "server",
            "-s3",
            f"-dir={folder}",
            f"-ip={LOOPBACK}",
            f"-ip.bind={LOOPBACK}",
        ),
        *(
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=100",
        ),
        *(f"-{service}={port}" for service, port in ports.items()),
    ]
    client = boto3.client(
        "s3",
        endpoint_url=env["AWS_ENDPOINT_URL"],
        aws_access_key_id=env["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=env["AWS_SECRET_ACCESS_KEY"],
    )

    def ready() -> None:
        socket.create_connection((LOOPBACK, ports["s3.port"])).close()
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket=BUCKET)
        client.put_object(Bucket=BUCKET, Key=".ready", Body=b"ready")

    return Server(command, log=folder / "log", ready=ready, env=env), env


def mlflow(folder: Path) -> tuple[Server, dict[str, str]]:
    """Return a tracking server, and the environment of its clients."""
    [port] = free_ports(1)
    url = f"http://{LOOPBACK}:{port}"
    command = [
        *(sys.executable, "-m", "mlflow", "server", f"--host={LOOPBACK}", f"--port={port}", "--workers=1"),
        *(f"--backend-store-uri=sqlite:///{folder}/mlflow.db", f"--artifacts-destination={folder}/artifacts"),
    ]
    return Server(command, log=folder / "log", ready=answers(f"{url}/health")), {"MLFLOW_TRACKING_URI": url}
