"""A run of `ladder-sweep` that fails. tests/pipelines/test_runs.py runs the whole pipeline."""

import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from ladder.errors import LadderError
from ladder.kubeflow import sweep
from ladder.kubeflow.form import Form

pytestmark = pytest.mark.slow


def test_a_failed_run_fails_no_loop_and_is_passed_over_until_the_report_fails(
    s3, tracking, digits_config, tmp_path, monkeypatch
):
    for module in ("handle", "sweep"):  # The tasks run in this process, and leave its logging alone.
        monkeypatch.setattr(f"ladder.kubeflow.{module}.as_a_program", nullcontext)
    handle, links, page, summary = (SimpleNamespace(path=tmp_path / n, metadata={}) for n in "abcd")
    form = Form(str(digits_config), out=s3.uri, seeds="0,1", overrides="ttrl.enabled=false")
    shared = sweep.plan(form, name="s", kfp_run="1", sweep=handle, links=links, searches=tmp_path / "e")
    s3.put("seed-0/plan/foreign", b"as if another run had taken the folder")

    assert shared == ["variants seed-0", "variants seed-1", "base seed-0", "base seed-1"]
    for item in shared[:3]:
        sweep.prepare(handle, item)
    assert sweep.share(handle) == ["seed-1"]
    with pytest.raises(LadderError, match="1 of 2 runs failed"):
        sweep.report(handle, page=page, summary=summary, links=links)

    failed, other = json.loads(summary.path.read_text())["runs"]
    assert (failed["error"].startswith("Another run has taken"), other["error"]) == (True, None)
    assert "seed-1/report.html" in s3.names()
    assert tracking.get_run(handle.metadata["mlflow_run_id"]).info.status == "FAILED"
