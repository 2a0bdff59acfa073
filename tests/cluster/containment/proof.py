"""The check that comes before every mount, sysctl and change of the network."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

NAMESPACES = ("mnt", "pid", "uts", "ipc", "cgroup", "net")
# Holds the machine's `namespace_ids()`. It is set once our own mounts and network are ready.
MACHINE_VARIABLE = "LADDER_MACHINE_NAMESPACES"


class Refusal(Exception):
    """The test cluster cannot run here, or not safely."""


@dataclass(frozen=True)
class Mount:
    path: Path
    kind: str
    writable: bool
    propagates: bool
    options: tuple[str, ...]


def mounts():
    found = []
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        place, source = (half.split(" ") for half in line.split(" - "))
        path = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place[4])
        writable = "rw" in place[5].split(",")
        found.append(Mount(Path(path), source[0], writable, bool(place[6:]), tuple(source[2].split(","))))
    return found


def namespace_ids():
    return {name: Path("/proc/self/ns", name).stat().st_ino for name in NAMESPACES}


def is_contained(names=NAMESPACES):
    """Whether this process descends from our PID 1, and those of its namespaces are not the machine's."""
    machine = json.loads(os.environ.get(MACHINE_VARIABLE, "{}"))
    return bool(machine) and all(namespace_ids()[name] != machine[name] for name in names)


def require_contained(names=NAMESPACES):
    if not is_contained(names):
        sys.exit("This runs only inside the containment. Use `make test-cluster`.")


class Inside:
    """Changes things, each time after checking that they are not the machine's.

    `machine` is `namespace_ids()` as the process that made the namespaces saw them.
    """

    def __init__(self, machine):
        self._machine = machine

    def require(self, *names):
        own = namespace_ids()
        if shared := [name for name in names if own[name] == self._machine[name]]:
            raise Refusal(f"This process is in the machine's own namespaces: {', '.join(shared)}.")
        if os.getpid() != 1:
            raise Refusal("This process is not the first of a new PID namespace.")

    def mount(self, *arguments):
        self.require("mnt", "pid", "cgroup")
        if leaking := [str(mount.path) for mount in mounts() if mount.propagates]:
            raise Refusal(f"These mounts are not private: {', '.join(leaking)}.")
        _run("mount", "--no-mtab", *arguments)

    def make_read_only(self, path):
        # Without `bind` this would remount the file system itself, for the whole machine.
        self.mount("--options", "remount,bind,ro", path)

    def ip(self, command):
        self.require("net")
        _run("ip", *command.split())

    def set_network_sysctl(self, name, value):
        self.require("net")
        Path("/proc/sys/net", name).write_text(value)


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Refusal(f"The machine refused `{' '.join(map(str, command))}`: {done.stderr.strip()}")
