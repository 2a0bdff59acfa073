"""Fills the chart's template of a Job in, for one arm of one run."""

import copy
import hashlib
import json

from ladder.config import Config
from ladder.nodes.cluster import Manifest
from ladder.runs.stored_job import Address, StoredJob, arguments

DIGEST, FOLDER, ARM = "ladder/digest", "ladder/folder", "ladder/arm"


def job_manifest(template: Manifest, config: Config, address: Address, stored: StoredJob) -> Manifest:
    """The name follows from the run and the arm, and the digest from all else."""
    job, train = copy.deepcopy(template), config.train
    metadata, pod = job["metadata"], job["spec"]["template"]["spec"]
    metadata["name"] += f"-{_digest(str(address))}"
    metadata["labels"][ARM] = address.arm
    job["spec"] |= {"completions": train.nodes, "parallelism": train.nodes}
    [container] = pod["containers"]
    # Kubernetes expands `$`.
    container["args"] = [argument.replace("$", "$$") for argument in arguments(address, config.domain)]
    place = {
        "PET_NNODES": str(train.nodes),
        "PET_NPROC_PER_NODE": str(train.processes_per_node),
        "PET_MASTER_ADDR": f"{metadata['name']}-0.{pod['subdomain']}",
    }
    container["env"] += [{"name": name, "value": value} for name, value in place.items()]
    digest = _digest(json.dumps([job, stored.model_dump()], sort_keys=True))
    metadata["annotations"] |= {FOLDER: address.run, DIGEST: digest}
    return job


def digest_of(job: Manifest) -> str | None:
    return dict[str, str](job["metadata"].get("annotations", {})).get(DIGEST)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
