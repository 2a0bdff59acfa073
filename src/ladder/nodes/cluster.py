"""The calls to Kubernetes that a task makes. The chart's Role allows these and no others."""

import json
import os
import socket
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from ladder.errors import LadderError, OutageError
from ladder.storage.retry import retrying

TEMPLATE_VARIABLE = "LADDER_NODES"
"""`NAMESPACE/NAME` of the ConfigMap in which the chart has rendered the Job."""
REQUEST_SECONDS = 30

Manifest = dict[str, Any]


class Cluster:
    def __init__(self) -> None:
        from kubernetes import client

        if not (place := os.environ.get(TEMPLATE_VARIABLE)):
            raise LadderError(
                "train.nodes is above 1, and this installation trains in one pod. Upgrade the chart with "
                "multiNode.enabled=true, or set train.nodes=1."
            )
        self.namespace, _, self._name = place.partition("/")
        connection = _connect()
        self._core, self._batch = client.CoreV1Api(connection), client.BatchV1Api(connection)

    def template(self) -> Manifest:
        if not (found := self._read(self._core.read_namespaced_config_map, name=self._name)):
            raise LadderError(f"The ConfigMap {self._name} is gone. Upgrade the chart to bring it back.")
        return dict(json.loads(found["data"]["job.json"]))

    def owners(self) -> list[Manifest]:
        """Return what owns this pod, which under KFP is the run's Workflow."""
        name = os.environ.get("KFP_POD_NAME") or socket.gethostname()
        own = self._read(self._core.read_namespaced_pod, name=name)
        references = own["metadata"].get("ownerReferences", []) if own else []
        return [{key: owner[key] for key in ("apiVersion", "kind", "name", "uid")} for owner in references]

    def job(self, name: str) -> Manifest | None:
        return self._read(self._batch.read_namespaced_job, name=name)

    def create(self, job: Manifest, *, dry_run: bool = False) -> None:
        """A Job that exists already is no error: the answer to an earlier try may have been lost."""
        self._read(self._batch.create_namespaced_job, body=job, dry_run="All" if dry_run else None)

    def delete(self, name: str) -> None:
        self._read(self._batch.delete_namespaced_job, name=name, propagation_policy="Background")

    def pods(self, label: str, value: str) -> list[Manifest]:
        return self._list(self._core.list_namespaced_pod, label_selector=f"{label}={value}")

    def refusals(self, job_uid: str) -> list[str]:
        """Return why the Job's pods were not admitted, which only its events say. The latest is last."""
        selector = f"involvedObject.uid={job_uid},reason=FailedCreate"
        events = self._list(self._core.list_namespaced_event, field_selector=selector)
        return [event["message"] for event in sorted(events, key=lambda e: e.get("lastTimestamp") or "")]

    def log(self, pod: str, **window: int) -> str:
        """Each line begins with its time. A node that does not answer is not waited for."""
        text = self._call(self._core.read_namespaced_pod_log, name=pod, timestamps=True, **window)
        return text.decode(errors="replace")

    def _list(self, call: Callable[..., Any], **arguments: object) -> list[Manifest]:
        return list((self._read(call, **arguments) or {}).get("items") or ())

    @retrying
    def _read(self, call: Callable[..., Any], **arguments: object) -> Manifest | None:
        return dict(json.loads(answer)) if (answer := self._call(call, **arguments)) else None

    def _call(self, call: Callable[..., Any], **arguments: object) -> bytes:
        """The client's own models refuse what a newer server sends, so the answer stays JSON."""
        from kubernetes.client import ApiException
        from urllib3.exceptions import HTTPError

        options = {"_preload_content": False, "_request_timeout": REQUEST_SECONDS}
        try:
            return bytes(call(namespace=self.namespace, **options, **arguments).data)
        except HTTPError:
            raise OutageError("Kubernetes' API server does not answer.") from None
        except ApiException as error:
            if error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                return b""
            raise _explained(error.status, _message(error)) from None


def _connect() -> Any:
    from kubernetes import client, config

    settings = client.Configuration()
    try:
        if path := os.environ.get("KUBECONFIG"):
            config.load_kube_config(path, client_configuration=settings)
        else:
            config.load_incluster_config(settings)
    except config.ConfigException as error:
        raise LadderError(
            f"Training on several nodes needs this pod's service-account token, or KUBECONFIG: {error}"
        ) from None
    return client.ApiClient(settings)


def _message(error: Any) -> str:
    try:
        return str(json.loads(error.body)["message"])
    except (TypeError, ValueError, KeyError):
        return str(error.reason)


def _explained(status: int, message: str) -> LadderError:
    if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return OutageError(f"Kubernetes answers {status}: {message}.")
    if status == HTTPStatus.FORBIDDEN and " cannot " in message:
        message += ". Add that account to the chart's multiNode.rbac.serviceAccounts"
    return LadderError(f"Kubernetes refuses: {message}.")
