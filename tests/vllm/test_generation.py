"""Writing variants with real engines."""

from contextlib import contextmanager

from ladder.config import load_config
from ladder.runs.layout import RunFolder
from ladder.runs.stages import run_stages
from ladder.sampling.backends import open_sampler


def test_a_writer_and_probing_take_turns_with_a_root_for_each_engine(
    vllm_config, tiny_model, tmp_path, monkeypatch
):
    events = []

    @contextmanager
    def open_and_note(model, config):
        with open_sampler(model, config) as sampler:
            events.append("writer" if model == str(tiny_model) else "policy")
            yield sampler
        events.append("closed")

    monkeypatch.setattr("ladder.curriculum.generation.open_sampler", open_and_note)
    overrides = [
        "variants={per_root: 2, top_ups: 0, depth: 1, growth: probed, roots_at_once: 1, rule_share: 0}",
        "variants.probe.attempts=1",
        f"variants.writer={{model: {tiny_model}, max_new_tokens: 2, sampler: {{backend: vllm}}}}",
    ]

    run_stages(load_config(vllm_config, overrides), RunFolder(tmp_path / "run"), ["generate"])

    # The writer has two engines, so both roots are probed, and then written under, at once.
    assert events == ["policy", "closed", "writer", "closed"]
