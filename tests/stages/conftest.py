from pathlib import Path

import pytest
import yaml


@pytest.fixture
def digits_config(tiny_config, tmp_path, monkeypatch):
    """`tiny_config` in the domain `digits`. Of its test problems one is within reach, and one is not."""
    domain = Path(__file__).with_name("digits")
    monkeypatch.syspath_prepend(domain)
    monkeypatch.setenv("PYTHONPATH", str(domain), prepend=":")
    (tmp_path / "roots.txt").write_text("30\n31\n")
    (tmp_path / "test.csv").write_text("id,problem\nnear,3\n../far,40\n")
    settings = yaml.safe_load(tiny_config.read_text())
    settings["data"]["test"] = str(tmp_path / "test.csv")
    settings["train"] |= {"group_size": 8, "gpus": 0}
    ttrl = {"enabled": True, "variants": 4, "steps": 5, "every": 2, "samples": 3}
    tiny_config.write_text(yaml.safe_dump(settings | {"domain": "digits", "ttrl": ttrl}))
    return tiny_config
