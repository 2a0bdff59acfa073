"""An export is used as a stranger would use it: by its card's own lines, and from a hub."""

import json
import logging
import shutil
import subprocess
import sys
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch
import yaml
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

import ladder
from ladder.builtin.integration.prompts import PROMPTS
from ladder.config import load_config
from ladder.data import Problem
from ladder.domain import load_domain
from ladder.errors import LadderError, OutageError
from ladder.grading.attempts import Attempt
from ladder.runs.export import export
from ladder.runs.layout import RunFolder, State
from ladder.runs.solve import solving_config
from ladder.runs.stages import plan_run
from ladder.sampling.models import load_model
from ladder.storage.files import read_records, write_record, write_records
from tests.fixtures.hub import Handler

pytestmark = pytest.mark.slow

SOLVE = 'Say \'it\' """ \\boxed{x} ```\n````\n---\n{problem}\\'
SYSTEM = 'You\'re "brief". \\n\n```'
DESCRIPTION = "A | b *c* <script>alert(1)</script> [x](y)\n# from /home/someone/sets/mine.txt"
TEST_FILE = "exam: [a]_|#1.txt"
DOMAIN = f"{Path(__file__).parents[1]}/fixtures/digits/ladder_lines.py:Lines"
STYLES = ("completion", "chat")

STRANGER = """
import json, os, sys
sys.modules["ladder"] = None
replies = []
for folder, lines, problems in json.load(sys.stdin):
    os.chdir(folder)
    names = {}
    exec(lines, names)
    replies.append([names["solve"](problem) for problem in problems])
print(json.dumps(replies))
"""


@dataclass
class Exported:
    run: Path
    folder: Path

    @property
    def card(self):
        return (self.folder / "README.md").read_text()

    @property
    def rows(self):
        return ladder.load(self.run).attempts["ladder"]


@pytest.fixture(scope="module")
def exports(tiny_model, thinking_template, tmp_path_factory):
    """A run in each style, both trained on from a first one, which is deleted before they are exported.

    The base samples with a penalty, and its chat template shows the date and opens the reasoning.
    """
    home = tmp_path_factory.mktemp("cards")
    base = shutil.copytree(tiny_model, home / "tiny-base")
    weights = load_file(base / "model.safetensors")
    for name, weight in weights.items():
        if "q_proj" in name:  # With sharp attention, a reply depends on every token of a long prompt.
            weight *= 30
    [newline] = AutoTokenizer.from_pretrained(base).encode("\n")
    weights["lm_head.weight"][newline] *= 1.5
    save_file(weights, base / "model.safetensors")
    dated = "{{ strftime_now('%d %b %Y') }}{{ mood }}" + thinking_template
    (base / "chat_template.jinja").write_text(dated)
    GenerationConfig(do_sample=True, top_k=5, repetition_penalty=5.0, eos_token_id=0).save_pretrained(base)
    leak = "2*x*log(x)"
    (home / "roots.txt").write_text(f"x*exp(2*x) + 5*sin(x)\n3*x**2 + 4*cos(2*x) + exp(3*x)\n{leak}\n")
    (home / TEST_FILE).write_text("x*log(x)\nintegrate(x**5, (x, 0, 2))\nsin(x)**2\n1/(x**2 + 9)\n")
    settings = {
        "model": str(base),
        "domain": DOMAIN,
        "data": {"train": str(home / "roots.txt"), "test": str(home / TEST_FILE), "description": DESCRIPTION},
        "prompt": {"style": "completion", "max_new_tokens": 40},
        "verifier": {"workers": 1},
        "variants": {"per_root": 2, "depth": 1, "rule_share": 1},
        "screen": {"unsolvable": "keep"},
        "train": {"steps": 1, "problems_per_step": 2, "group_size": 8, "lora": {"rank": 2}, "gpus": 0},
    }
    settings["train"] |= {"learning_rate": 0.01, "warmup_steps": 0}
    ladder.run(settings, out=home / "first")
    before, after = ladder.load(home / "first").attempts.values()
    assert before != after
    chat = {"style": "chat", "solve": SOLVE, "system": SYSTEM, "chat_template_kwargs": {"mood": 'a "b"'}}
    # The first of these takes its prompt from the model.
    for style, prompt in {"completion": {}, "chat": chat | {"max_new_tokens": 24}}.items():
        ladder.run(settings | {"model": str(home / "first"), "prompt": prompt}, out=home / style)
    shutil.rmtree(home / "first")
    for style in STYLES:
        export(str(home / style), str(home / f"{style}-export"))
    return {style: Exported(home / style, home / f"{style}-export") for style in STYLES}


def blocks(card, language):
    tokens = MarkdownIt().parse(ModelCard(card).text)
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def test_the_cards_own_lines_give_the_runs_greedy_answers_where_ladder_cannot_be_imported(exports):
    work, expected = [], []
    for exported in exports.values():
        [lines] = blocks(exported.card, "python")
        work.append([str(exported.folder), lines, [row.problem for row in exported.rows]])
        expected.append([row.completion for row in exported.rows])

    done = subprocess.run(
        [sys.executable, "-c", STRANGER], input=json.dumps(work), capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == expected
    assert all(len(set(completions)) >= 3 for completions in expected), expected
    assert not all(row.truncated for row in exports["completion"].rows)
    assert any(row.truncated for row in exports["chat"].rows)


def test_a_card_names_the_first_base_the_runs_the_data_and_the_scores_but_no_path(exports):
    exported = exports["chat"]
    page = MarkdownIt().enable("table").render(ModelCard(exported.card).text)
    summary = ladder.load(exported.run).summary
    low, high = summary.scores["ladder"].interval

    assert "The base model is tiny-base" in page
    assert page.index("<td>1: first</td>") < page.index("<td>2: chat</td>") < page.index("<h2>Scores")
    assert page.count("<td>ladder_lines.py:Lines</td>\n<td>roots.txt</td>") == 2
    assert page.count(f"<td>{low:.1%} to {high:.1%}</td>") == 2
    assert "A | b *c* &lt;script&gt;alert(1)&lt;/script&gt; [x](y) # from mine.txt</p>" in page
    assert f"each problem of {TEST_FILE}:" in page
    assert blocks(exported.card, "text") == ["integrate(x*exp(2*x) + 5*sin(x), x)\n"]
    assert "began with 2 problem(s)" in page
    [result] = ModelCard(exported.card).data.eval_results
    assert (result.dataset_name, result.metric_value) == (TEST_FILE, summary.scores["ladder"].accuracy)
    for place in (exported.run.parent, Path(__file__).parents[1]):
        assert not [path for path in exported.folder.iterdir() if str(place).encode() in path.read_bytes()]


def test_a_card_quotes_nothing_of_a_later_test_set(exports, tmp_path):
    run = shutil.copytree(exports["chat"].run, tmp_path / "run", symlinks=True)
    folder = RunFolder(run)
    stored = folder.stored_plan().remembering([Problem(id="late", problem="2*t*exp(2*t) + 10*sin(t)")])
    stored.write(folder.plan)
    write_record(folder.state, State(has_late_test=True))
    try:
        raise ArithmeticError("cos(7*x) has the answer\nsin(7*x)/7")
    except ArithmeticError:
        raised = {"traceback": traceback.format_exc()}
    rows = read_records(folder.arm("ladder"), Attempt)
    write_records(folder.arm("ladder"), [row.model_copy(update=raised) for row in rows])

    export(str(run), str(tmp_path / "out"))
    replace(stored, config=stored.config.replace({"domain": "absent.py:Lines"})).write(folder.plan)
    export(str(run), str(tmp_path / "without-domain"))

    card, without_domain = ((tmp_path / name / "README.md").read_text() for name in ("out", "without-domain"))
    assert "exception on 4 answer(s), which count as unverifiable. The first: ArithmeticError\n" in card
    assert "(7*x)" not in (tmp_path / "out/provenance.json").read_text()
    assert blocks(card, "text") == ["integrate(3*x**2 + 4*cos(2*x) + exp(3*x), x)\n"]
    assert (blocks(without_domain, "text"), "0 of 4" in without_domain) == ([], True)


def test_an_export_has_the_text_that_its_model_was_trained_on_when_the_domains_default_has_changed(
    exports, tmp_path, monkeypatch
):
    monkeypatch.setattr(load_domain(DOMAIN), "prompts", ladder.Prompts())

    export(str(exports["completion"].run), str(tmp_path / "out"))

    assert json.loads((tmp_path / "out/prompt.json").read_text())["template"] == PROMPTS.solve_completion
    assert solving_config(str(tmp_path / "out"), None, []).prompt.solve == PROMPTS.solve_completion
    assert solving_config(str(tmp_path / "out"), None, ["prompt.style=chat"]).prompt.solve is None


def test_an_export_is_greedy_and_ends_a_line_only_for_its_own_prompt(exports, tmp_path):
    folder = exports["completion"].folder
    [newline] = AutoTokenizer.from_pretrained(folder).encode("\n")

    # This is what vLLM reads.
    settings = GenerationConfig.from_pretrained(folder).to_diff_dict()
    in_a_trainer = AutoModelForCausalLM.from_pretrained(folder)
    in_a_trainer.generation_config.pad_token_id = 1
    in_a_trainer.save_pretrained(tmp_path / "saved-by-a-trainer")

    assert (settings["do_sample"], settings["max_new_tokens"]) == (False, 40)
    assert not {"temperature", "top_k", "repetition_penalty"} & settings.keys()
    assert settings["eos_token_id"] == [0, newline]
    assert GenerationConfig.from_pretrained(exports["chat"].folder).eos_token_id == [0]
    assert load_model(str(folder), torch.float32).generation_config.eos_token_id == [0]
    with pytest.raises(LadderError, match="vLLM would end each chat reply"):
        solving_config(str(folder), {"prompt": {"style": "chat"}, "sampler": {"backend": "vllm"}}, [])


def test_a_card_has_the_caveats_and_only_the_scores_of_its_own_weights(exports, tmp_path):
    run = shutil.copytree(exports["chat"].run, tmp_path / "run", symlinks=True)
    history = json.loads((run / "training.json").read_text())
    caveat = "It read /home/someone/keys/file with hf_" + "a" * 34
    (run / "training.json").write_text(json.dumps(history | {"caveats": [caveat]}))
    shutil.copytree(run / "model", run / "checkpoints/step-7")

    export(str(run), str(tmp_path / "exact"))
    export(str(tmp_path / "exact"), str(tmp_path / "rounded"), "bfloat16")
    export(str(run / "checkpoints/step-7"), str(tmp_path / "checkpoint"))

    exact, rounded, checkpoint = (
        (tmp_path / name / "README.md").read_text() for name in ("exact", "rounded", "checkpoint")
    )
    assert "\n- It read file with \\*\\*\\*\n" in exact
    assert ("rounded to" in exact, "rounded to bfloat16" in rounded, "0 of 4" in rounded) == (
        False,
        True,
        True,
    )
    assert "No run has scored these weights" in checkpoint
    assert not ModelCard(checkpoint).data.eval_results


def test_an_export_on_a_hub_is_asked_scored_and_trained_on_as_in_its_run(exports, hub, tmp_path):
    exported = exports["completion"]
    hub.push("me/integrals", exported.folder)
    settings = yaml.safe_load((exported.run / "config.yaml").read_text())
    del settings["prompt"]
    settings["model"], settings["train"]["lora"] = "me/integrals", None

    ladder.run(settings, out=tmp_path / "third")
    export(str(tmp_path / "third"), str(tmp_path / "out"))

    assert (
        solving_config("me/integrals", None, []).prompt == load_config(exported.folder / "config.yaml").prompt
    )
    assert ladder.load(tmp_path / "third").attempts["base"] == exported.rows
    assert GenerationConfig.from_pretrained(tmp_path / "third/model").eos_token_id == [0]
    card = (tmp_path / "out/README.md").read_text()
    assert all(name in card for name in ("tiny-base", "1: first", "2: completion", "3: third"))
    hub.repositories.clear()
    resumed = plan_run(load_config(settings), RunFolder(tmp_path / "third"))
    assert (resumed.config.prompt.style, resumed.config.prompt.max_new_tokens) == ("completion", 40)


def test_a_config_that_chooses_another_prompt_keeps_it_and_is_told(exports, caplog):
    with caplog.at_level(logging.WARNING):
        config = solving_config(str(exports["chat"].folder), "smoke", {"domain": DOMAIN})

    assert config.prompt == load_config("smoke").prompt
    assert "was trained with another" in caplog.text


def test_a_base_and_a_data_set_on_the_hub_are_in_the_cards_metadata(tiny_model, hub, tmp_path):
    commit = hub.push("me/base", tiny_model)
    shutil.copytree(tiny_model, tmp_path / "run/model")
    settings = {"model": f"me/base@{commit}", "data": {"train": "hf://datasets/me/sums/train.csv"}}
    (tmp_path / "run/config.yaml").write_text(yaml.safe_dump(settings))

    export(str(tmp_path / "run"), str(tmp_path / "out"))

    card = ModelCard.load(tmp_path / "out/README.md")
    assert (card.data.base_model, card.data.datasets) == ("me/base", ["me/sums"])
    assert commit in card.text
    assert json.loads((tmp_path / "out/prompt.json").read_text())["template"] == PROMPTS.solve_chat


def test_a_config_from_a_hub_runs_no_code_and_chooses_no_server(tiny_model, hub, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "pushed")
    (tmp_path / "theirs.py").write_text("raise SystemExit('it ran')")
    writer = {"model": "theirs", "sampler": {"backend": "openai", "url": hub.url}}
    settings = {"model": ".", "domain": f"{tmp_path}/theirs.py:check", "prompt": {"style": "completion"}}
    (folder / "config.yaml").write_text(yaml.safe_dump(settings | {"variants": {"writer": writer}}))
    hub.push("they/model", folder)

    assert solving_config("they/model", None, []).variants.writer.sampler is None
    with pytest.raises(LadderError, match="imports only code that you name"):
        ladder.solve("1", model="they/model")


def test_a_hub_that_fails_is_not_taken_for_one_without_the_settings(hub, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr(Handler, "do_HEAD", lambda handler: handler.reply(503, b"", {}))

    with pytest.raises(OutageError, match="answers 503"):
        solving_config("me/integrals", None, [])
