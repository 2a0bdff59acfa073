"""Starts the Kubernetes Job that trains an arm, on one node or several, and follows it to its end.

S3 decides whether the arm is trained, and not the Job's status. The follower writes only the stored job and
its heartbeat, so its copy of the run's folder undoes nothing that the pods write.
"""

import copy
import hashlib
import json
import logging
import math
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ladder.config import Config
from ladder.errors import CrashError, LadderError
from ladder.kubeflow.cluster import Cluster, JobStatus, Manifest, PodStatus
from ladder.kubeflow.heartbeat import Heartbeat
from ladder.process.output import printable
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.rank_group import FAULT
from ladder.runs.stored_job import Address, StoredJob, arguments, note_checkpoints, store_job

DIGEST, FOLDER, ARM = "ladder/digest", "ladder/folder", "ladder/arm"
MORE_MEMORY = "Raise the chart's tasks.training.resources.limits.memory."
SECONDS_BETWEEN_POLLS = 3
CLOSING_SECONDS = 60
# A Job keeps some of its nodes without the rest for this long, or up to twice as long.
PARTIAL_SECONDS = 300
# It then stays away for a pause, which doubles each time.
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 30, 480
BY_NAME, BY_UID = "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"
# A retried task does not repeat days of log.
EARLIER_LINES = 500
OVERLAP_SECONDS = 10

log = logging.getLogger(__name__)


def check_cluster(config: Config, address: Address) -> None:
    """Raise a `LadderError` unless this pod could start such a Job."""
    cluster, stored = Cluster(), StoredJob(plan="", holders="", mlflow_run="")
    cluster.create(_manifest(cluster.template(), config, address, stored), dry_run=True)


def train_on_nodes(config: Config, folder: RunFolder, arm: str, stored: StoredJob) -> None:
    if folder.training(arm).is_trained:
        return
    cluster, address = Cluster(), store_job(folder, arm, stored)
    with Heartbeat(address).beating():
        _Follower(cluster, _manifest(cluster.template(), config, address, stored), address).follow()


class _Follower:
    """Starts the Job, or finds it again: a task that is stopped leaves its Job, for its retry."""

    def __init__(self, cluster: Cluster, manifest: Manifest, address: Address) -> None:
        self._cluster, self._manifest, self._address = cluster, manifest, address
        self._name: str = manifest["metadata"]["name"]
        self._logs = _Logs(cluster)
        self._said: set[str] = set()
        self._gives_way_at: float | None = None
        self._pause = FIRST_PAUSE_SECONDS

    def follow(self) -> None:
        self._start()
        while True:
            job, pods = self._poll()
            is_doomed = any(pod.is_lost or pod.is_out_of_memory for pod in pods)
            if job and not (job.has_a_success or job.failure or is_doomed):
                self._give_way_if_stuck(job, pods)
                time.sleep(SECONDS_BETWEEN_POLLS)
            elif self._is_trained():
                return self._close()
            elif job and not job.failure and any(pod.is_lost for pod in pods):
                # A Job replaces no pod that may still be running, and so would wait for an administrator.
                log.warning("A pod of the Job %s is on a node that does not answer.", self._name)
                self._replace()
            elif job and job.has_lost_too_many_pods and not is_doomed:
                note_checkpoints(self._address)
                raise CrashError(self._cause(job, pods))
            else:
                if job and not job.failure:
                    self._cluster.delete(self._name)
                raise LadderError(self._cause(job, pods))

    def _start(self) -> None:
        if found := self._cluster.job(self._name):
            job = JobStatus.of(found)
            digest = found["metadata"].get("annotations", {}).get(DIGEST)
            is_current = digest == self._manifest["metadata"]["annotations"][DIGEST]
            if (is_current and not (job.failure or job.has_a_success)) or self._is_trained():
                log.info("Following the Job %s, which is there already.", self._name)
                return
            log.info("The Job %s has ended or has other settings, and is replaced.", self._name)
        self._replace()

    def _give_way_if_stuck(self, job: JobStatus, pods: Sequence[PodStatus]) -> None:
        """Free the nodes of a Job that gets only some: two such Jobs could wait for each other for ever.

        The time is random, so that one gives way first. A queue admits a Job whole, and keeps its place.
        """
        placed = sum(pod.holds_a_node for pod in pods)
        if placed == job.nodes:
            self._pause = FIRST_PAUSE_SECONDS
        if placed in (0, job.nodes) or self._manifest["spec"]["suspend"]:
            self._gives_way_at = None
        elif self._gives_way_at is None:
            self._gives_way_at = time.monotonic() + PARTIAL_SECONDS * random.SystemRandom().uniform(1, 2)
        elif time.monotonic() >= self._gives_way_at:
            log.warning(
                "The Job %s has only %d of its %d nodes. It frees them for %d s, as another may need them.",
                *(self._name, placed, job.nodes, self._pause),
            )
            self._replace(pause=self._pause)
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)

    def _replace(self, pause: float = 0) -> None:
        """The pods of an earlier Job may still be uploading a checkpoint."""
        self._cluster.delete(self._name)
        while left := [pod for pod in self._pods(BY_NAME, self._name) if not (pod.has_ended or pod.is_lost)]:
            self._say([f"Waiting for the earlier pod {pod.name} to end." for pod in left])
            time.sleep(SECONDS_BETWEEN_POLLS)
        if pause:
            time.sleep(pause)
        self._gives_way_at = None
        metadata = self._manifest["metadata"] | {"ownerReferences": self._cluster.owners()}
        self._cluster.create(self._manifest | {"metadata": metadata})
        log.info("Started the Job %s in %s, for %s.", self._name, self._cluster.namespace, self._address)

    def _poll(self) -> tuple[JobStatus | None, list[PodStatus]]:
        found = self._cluster.job(self._name)
        if not found:
            return None, []
        job = JobStatus.of(found)
        pods = self._pods(BY_UID, job.uid)
        self._logs.copy(pods)
        self._say(list(self._news(job, pods)))
        return job, pods

    def _pods(self, label: str, value: str) -> list[PodStatus]:
        return sorted(map(PodStatus.of, self._cluster.pods(label, value)), key=lambda pod: pod.node)

    def _news(self, job: JobStatus, pods: Sequence[PodStatus]) -> Iterator[str]:
        yield from (f"The pod {pod.name} {pod.why_not_running}." for pod in pods if pod.why_not_running)
        if job.is_queued:
            yield f"The Job {self._name} is queued, and starts when it is admitted."
        elif sum(not pod.has_ended for pod in pods) < job.nodes and not (job.has_a_success or job.failure):
            yield from (f"The Job lacks pods. {text}" for text in self._cluster.refusals(job.uid)[-1:])

    def _say(self, news: Sequence[str]) -> None:
        """Log the lines that the last poll did not have."""
        for line in news:
            if line not in self._said:
                log.info("%s", printable(line))
        self._said = set(news)

    def _is_trained(self) -> bool:
        with open_folder(self._address.run, writing=False, checked=True) as folder:
            return folder.training(self._address.arm).is_trained

    def _close(self) -> None:
        """A pod that was replaced at the last moment would wait for others that have long succeeded."""
        deadline = time.monotonic() + CLOSING_SECONDS
        while True:
            job, _ = self._poll()
            if not job or job.is_complete or job.failure:
                return
            if time.monotonic() > deadline:
                self._cluster.delete(self._name)
                return
            time.sleep(SECONDS_BETWEEN_POLLS)

    def _cause(self, job: JobStatus | None, pods: Sequence[PodStatus]) -> str:
        for pod in pods:
            if pod.is_out_of_memory:
                return f"The pod {pod.name} ran out of memory. {MORE_MEMORY}"
        for pod in pods:
            if pod.exit_code == FAULT and pod.error:
                return printable(pod.error)
        end = "was deleted"
        if job:
            end = f"has failed: {job.failure}" if job.failure else "left no model"
        return f"The Job {self._name} {end}. A retry resumes from the last checkpoint."


class _Logs:
    """Copies the pods' logs into the task's. It polls, as a restart of a kubelet would break a stream."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._read_at: dict[str, float] = {}
        self._latest: dict[str, str] = {}
        self._finished: set[str] = set()

    def copy(self, pods: Sequence[PodStatus]) -> None:
        for pod in pods:
            if pod.has_started and pod.name not in self._finished:
                with suppress(LadderError):  # the next poll makes up for it
                    self._copy(pod)

    def _copy(self, pod: PodStatus) -> None:
        now, window = time.monotonic(), {"tail_lines": EARLIER_LINES}
        if pod.name in self._read_at:
            window = {"since_seconds": math.ceil(now - self._read_at[pod.name]) + OVERLAP_SECONDS}
        # The kubelet's times have a fixed width, so they sort as text.
        lines = [line.partition(" ") for line in self._cluster.log(pod.name, **window).split("\n")]
        latest = self._latest.get(pod.name, "")
        for written, _, text in lines:
            if written[:1].isdigit() and written > latest:
                log.info("[node %d] %s", pod.node, printable(text))
                self._latest[pod.name] = written
        self._read_at[pod.name] = now
        if pod.has_ended:
            self._finished.add(pod.name)


def _manifest(template: Manifest, config: Config, address: Address, stored: StoredJob) -> Manifest:
    """Fill in the chart's Job. Its name follows from the run and the arm, and its digest from all else."""
    job, train = copy.deepcopy(template), config.train
    metadata, pod = job["metadata"], job["spec"]["template"]["spec"]
    metadata["name"] += f"-{_digest(str(address))}"
    metadata["labels"][ARM] = address.arm
    job["spec"] |= {"completions": train.nodes, "parallelism": train.nodes}
    [container] = pod["containers"]
    # Kubernetes expands `$`.
    container["args"] = [argument.replace("$", "$$") for argument in arguments(address, config)]
    # A pod that is alone need not wait for its name to reach the cluster's DNS.
    first_node = f"{metadata['name']}-0.{pod['subdomain']}" if train.nodes > 1 else "127.0.0.1"
    place = {
        "PET_NNODES": str(train.nodes),
        "PET_NPROC_PER_NODE": str(train.processes_per_node),
        "PET_MASTER_ADDR": first_node,
    }
    container["env"] += [{"name": name, "value": value} for name, value in place.items()]
    digest = _digest(json.dumps([job, stored.model_dump()], sort_keys=True))
    metadata["annotations"] |= {FOLDER: address.run, DIGEST: digest}
    return job


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
