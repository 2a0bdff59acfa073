import json

import pytest
import yaml


@pytest.mark.slow
def test_a_domain_from_an_entry_point_runs_the_whole_flow(sums, tiny_config, ladder_cli, tmp_path):
    (tmp_path / "roots.txt").write_text("1 + 2 + 3 + 4\n10 + 20 + 30\n")
    (tmp_path / "test.txt").write_text("20 + 10\n30 + 20 + 5\n")
    settings = yaml.safe_load(tiny_config.read_text()) | {"domain": "sums", "screen": {}}
    settings["variants"] |= {"per_root": 16, "rule_share": 0.75, "growth": "adaptive"}
    settings["variants"]["writer"] = {"max_new_tokens": 8}
    tiny_config.write_text(yaml.safe_dump(settings))

    done = ladder_cli("run", tiny_config, "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert {arm: score["problems"] for arm, score in summary["scores"].items()} == {"base": 2, "ladder": 2}
    assert summary["training"]["steps"] == 2
    assert summary["funnel"]["statuses"]["leak"] == 1
    assert summary["funnel"]["writers"]["rules"] > 4
    assert "─ 20 + 30  pass 0%  [by rule]" in ladder_cli("tree", tmp_path / "run").stdout
