"""Keeps ladder's own keys from the workers, and anyone's keys out of text that is stored or logged."""

import os
import re
from collections.abc import Mapping
from functools import cache
from urllib.parse import quote

HIDDEN = "***"

# The starts of the names of the variables that give access to S3, MLflow and the hub.
_WITHHELD = (
    *("AWS_ACCESS_KEY", "AWS_SECRET_", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"),
    *("AWS_WEB_IDENTITY_TOKEN", "AWS_CONTAINER_", "LADDER_S3_"),
    *("MLFLOW_TRACKING_", "MLFLOW_REGISTRY_URI", "DATABRICKS_TOKEN", "DATABRICKS_PASSWORD"),
    *("DATABRICKS_CLIENT_SECRET", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"),
)

_SECRET_VARIABLE = re.compile(
    r"(KEY|TOKEN|SECRET|PASS|PASSWD|PASSWORD|CREDENTIAL|AUTH)S?(_|$)", re.IGNORECASE
)
# A shorter value, such as "true", would also be found in harmless text.
_SHORTEST_SECRET = 8

# In each form, the first group is what comes before the secret.
_SECRET_FORMS = (
    re.compile(r"(://)[^/\s@]+(?=@)"),
    re.compile(r"(\bBearer |\bBasic (?=[\w+/]*[\d=]))[\w.~+/=-]{8,}"),
    re.compile(r"([?&][\w-]*(?:key|token|secret|password|sig|signature|auth)=)[^\s&'\"]+", re.IGNORECASE),
    re.compile(
        r"((?:api_?key|[_-]key|[_-]token|secret|password)['\"]?(?:: ?| ?= ?)['\"]?)[\w.~+/-]{8,}=*",
        re.IGNORECASE,
    ),
    re.compile(r"(\b)(?:sk-[\w-]{12,}|(?:hf|gh[opsu]|github_pat)_\w{20,}|A[KS]IA[A-Z0-9]{16})"),
)


def without_ladders_keys(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the environment for a worker. Other keys stay, since a checker may need one for a judge."""
    return {name: value for name, value in environment.items() if not name.startswith(_WITHHELD)}


def redact(text: str) -> str:
    """Hide the values of the environment's secret variables, and whatever has the form of a key.

    Call it before a text is shortened, as half of a key is no longer recognized.
    """
    if len(text) < _SHORTEST_SECRET:
        return text
    values = [os.environ[name].strip() for name in os.environ if _is_secret(name)]
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _SHORTEST_SECRET:
            in_a_url = quote(value, safe="", errors="replace")
            text = text.replace(value, HIDDEN).replace(in_a_url, HIDDEN)
    for form in _SECRET_FORMS:
        text = form.sub(rf"\1{HIDDEN}", text)
    return text


@cache
def _is_secret(variable: str) -> bool:
    """Cached, since the whole environment is searched for each verdict."""
    return _SECRET_VARIABLE.search(variable) is not None
