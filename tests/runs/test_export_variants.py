import html
import json
import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ladder.cli.app import app
from ladder.config import load_config
from ladder.curriculum.hints import hinted
from ladder.curriculum.proposals import child_of
from ladder.data import Hint, Problem, Variant
from ladder.errors import LadderError
from ladder.runs.export_variants import export_variants
from ladder.runs.layout import RunFolder, State
from ladder.runs.plan import plan
from ladder.runs.stages import screen_variants, write_variants
from ladder.sampling.models import load_model
from ladder.storage.files import read_records, write_record, write_records
from tests.fixtures.written_runs import MARKUP

pytestmark = pytest.mark.slow

CHAT = {"system": "Be brief.", "solve": "Solve {problem}", "chat_template_kwargs": {"enable_thinking": False}}


@pytest.fixture
def generated(tiny_model, tmp_path, monkeypatch):
    """Makes a run as far as screening, in which rules write the variants. Rows are lists of dicts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")

    def generate(train, test, *, name="run", model=tiny_model, per_root=0, **settings):
        for role, rows in (("train", train), ("test", test)):
            Path(f"{role}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        data = {"train": "train.jsonl", "test": "test.jsonl"} | settings.pop("data", {})
        variants = {"per_root": per_root, "depth": 2, "rule_share": 1, "hints": False}
        fixed = {"model": str(model), "data": data, "variants": variants, "screen": {"unsolvable": "keep"}}
        config = load_config(fixed | {"verifier": {"workers": 1}} | settings)
        config.trust_code()
        folder, planned = RunFolder(tmp_path / name), plan(config)
        planned.write(folder.plan)
        write_record(folder.state, State())
        write_variants(planned.config, folder)
        screen_variants(planned.config, folder)
        return folder

    return generate


def problems(*texts):
    return [{"problem": text} for text in texts]


def exported(folder, out="set"):
    from datasets import load_dataset

    export_variants(str(folder.path), out)
    return list(load_dataset(out, split="train"))


def train_by_the_card(card, reply, monkeypatch):
    """Run the card's lines for one step, with the random model steered to the reply. Return their trainer."""
    import trl
    from transformers import AutoTokenizer

    for command in re.findall(r"```sh\nladder (.*)\n```", Path(card).read_text()):
        model = RunFolder(Path("run")).stored_plan().config.model
        done = CliRunner().invoke(app, [model if word == "MODEL" else word for word in command.split()])
        assert done.exit_code == 0, done.output
    [lines] = re.findall(r"```python\n(.*?)```", Path(card).read_text(), re.DOTALL)
    tokenizer = AutoTokenizer.from_pretrained(re.search(r"GRPOTrainer\('(.*?)'", lines)[1])
    script = [*tokenizer.encode(f"\n{reply}"), tokenizer.eos_token_id]
    bias = [[script[:end], 100.0 * end] for end in range(2, len(script) + 1)]
    on_a_cpu = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no"}
    one_step = {"max_steps": 1, "logging_steps": 1, "num_generations": 2, "per_device_train_batch_size": 4}
    config = partial(trl.GRPOConfig, generation_kwargs={"sequence_bias": bias}, **on_a_cpu, **one_step)
    monkeypatch.setattr(trl, "GRPOConfig", config)
    names = {}
    exec(lines, names)  # noqa: S102 (ladder's own lines, as a user would paste them)
    return names["trainer"]


def test_stock_trl_trains_on_the_export_by_the_cards_own_lines(generated, thinking_model, monkeypatch):
    generated(problems("2*x", "3*x**2", "5*sin(x)"), problems("sin(x)"), model=thinking_model, prompt=CHAT)

    done = CliRunner().invoke(app, ["export", "run", "--variants", "--out", "set"])
    assert done.exit_code == 0, done.output
    trainer = train_by_the_card("set/README.md", "<answer>x^2</answer>", monkeypatch)

    messages = [{"role": "system", "content": "Be brief."}]
    messages.append({"role": "user", "content": "Solve integrate(2*x, x)"})
    assert trainer.train_dataset[0]["prompt"] == messages
    logged = trainer.state.log_history[0]
    assert (logged["rewards/accuracy_reward/mean"], logged["rewards/format_reward/mean"]) == (0.5, 1)
    assert logged["reward"] == pytest.approx(0.55)


def test_the_cards_lines_train_on_from_another_runs_adapter_and_name_no_folder(
    generated, tiny_model, monkeypatch, tmp_path
):
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoTokenizer

    # As Llama's, it has no padding token, so the trainer edits the settings that it later saves.
    base = shutil.copytree(tiny_model, tmp_path / "base")
    AutoTokenizer.from_pretrained(base, pad_token=None).save_pretrained(base)
    for name in ("config.json", "generation_config.json"):
        (base / name).write_text(json.dumps(json.loads((base / name).read_text()) | {"pad_token_id": None}))
    lora = LoraConfig(r=2, target_modules=["q_proj"], init_lora_weights=False)
    get_peft_model(load_model(str(base), torch.float32), lora).save_pretrained("first/model")
    prompt = {"style": "completion", "solve": "{problem} =\n", "max_new_tokens": 6}
    Path("first/config.yaml").write_text(json.dumps({"model": str(base), "prompt": prompt}))
    folder = generated(problems("2*x"), problems("sin(x)"), model="first", prompt=prompt)
    [root] = read_records(folder.screened, Variant)
    written = child_of(root, "integrate(3*x**2, x)", writer=folder.stored_plan().config.model)
    write_records(folder.training("ladder").grown, [written])
    monkeypatch.setenv("HOME", str(tmp_path))

    export_variants("run", "~/set")
    trainer = train_by_the_card("set/README.md", "x^2\nand so on", monkeypatch)
    trainer.save_model("saved")

    assert trainer.state.log_history[0]["reward"] == 0.5
    assert list(trainer.train_dataset["source"]) == ["root", "first/model"]
    assert not re.search(f"{tmp_path.name}|~", html.unescape(Path("set/README.md").read_text()))


def test_only_plain_weights_on_a_hub_need_no_export_first(generated, tiny_model, hub, tmp_path):
    (tmp_path / "adapter").mkdir()
    (tmp_path / "adapter/adapter_config.json").write_text('{"base_model_name_or_path": "me/base"}')
    commit = hub.push("me/base", tiny_model)
    hub.push("me/adapter", tmp_path / "adapter")
    folder = generated(problems("2*x"), problems("sin(x)"))
    stored = folder.stored_plan()

    for out, model in {"plain": f"me/base@{commit}", "adapted": "me/adapter"}.items():
        replace(stored, config=stored.config.replace({"model": model})).write(folder.plan)
        export_variants("run", out)

    plain, adapted = (Path(out, "README.md").read_text() for out in ("plain", "adapted"))
    assert ("GRPOTrainer('me/base'" in plain, f"'revision': '{commit}'" in plain) == (True, True)
    assert ("ladder export" in plain, "ladder export" in adapted) == (False, True)


def test_a_reward_function_for_trl_gets_its_columns_under_their_names_and_types(
    generated, thinking_model, monkeypatch, tmp_path
):
    Path("paid_twice.py").write_text(
        "def pays(completions, gold, marks, **_):\n"
        "    return [marks * (str(key + 0) in c[0]['content']) for c, key in zip(completions, gold)]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    folder = generated(
        [{"problem": "3 + 4", "gold": 7}, {"problem": "4 + 4", "gold": 8}],
        [{"problem": "1 + 1", "gold": 2}],
        model=thinking_model,
        prompt=CHAT,
        domain="paid_twice.py:pays",
        domain_options={"marks": 2, "full_marks": 2},
        data={"columns": {"gold": "answer"}},
    )

    export_variants(str(folder.path), "set")
    logged = train_by_the_card("set/README.md", "7", monkeypatch).state.log_history[0]

    assert (logged["rewards/pays/mean"], logged["reward"]) == (1, 0.5)
    assert "paid_twice.py where" in Path("set/README.md").read_text()
    assert f"{tmp_path}/paid" not in Path("set/README.md").read_text()


def test_the_rows_are_the_kept_and_the_grown_ones_without_what_a_later_test_set_leaks(generated):
    roots = [{"problem": "x**3*exp(2*x)", "answer": "unused"}, *problems("x*sin(3*x)", "2*log(x)")]
    folder = generated(
        roots, problems("log(x)"), per_root=8, prompt={"style": "completion", "solve": "{problem} ="}
    )
    screened = read_records(folder.screened, Variant)
    grown = [
        child_of(root, problem, writer="hindsight", pass_rate=0.25).model_copy(update={"id": f"g{root.id}"})
        for root, problem in zip(screened, ["integrate(x**9, x)", "integrate(cos(9*x), x)"], strict=False)
    ]
    write_records(folder.training("ladder").grown, grown)
    late = [Problem(id="late", problem="integrate(t*sin(3*t)/2, t)")]
    replace(folder.stored_plan(), test=late, once_held_out=folder.stored_plan().test).write(folder.plan)

    rows = exported(folder)

    kept = [row for row in screened if row.status == "kept"]
    assert {row.root for row in kept} == {"1", "2"}
    first = [row for row in (*kept, *grown) if row.root == "1"]
    assert [row["problem"] for row in rows] == [row.problem for row in first]
    assert rows[-1] == {
        **{"prompt": "integrate(x**9, x) =", "problem": "integrate(x**9, x)", "id": "g1"},
        **{"root": kept[0].problem, "parent": kept[0].problem, "depth": 1},
        **{"source": "hindsight", "pass_rate": 0.25},
    }
    leaks = sum(row.root != "1" for row in (*screened, *grown))
    assert f"Leaks removed: {leaks}." in Path("set/README.md").read_text()

    # Here the ids 1 and 2 are those of other roots.
    other = generated(problems("tan(x)", "x"), problems("cos(x)"), name="other", data={"variants": "set"})
    given = other.stored_plan().variants
    assert [(row.problem, row.depth, row.root) for row in given] == [
        (row.problem, row.depth + 1, "file#1") for row in first
    ]


def test_a_checkers_columns_come_back_as_they_were_and_win_their_names(generated):
    Path("mine.py").write_text(
        "def check(problem, answer, reference, source, facts): return answer == reference"
    )
    train = [
        {"problem": "When?", "answer": "2020-01-01", "source": "a", "facts": {"year": 2020}, "secret": "s"},
        {"problem": "Who?", "answer": "007", "source": "b", "facts": {"names": ["Bond"]}, "secret": "s"},
    ]
    folder = generated(train, [train[0] | {"problem": "Why?"}], domain="mine.py:check")

    rows = exported(folder)

    for row, given in zip(rows, train, strict=True):
        assert row.items() >= {name: it for name, it in given.items() if name != "secret"}.items()
        assert (row["variant_source"], "secret" in row) == ("root", False)
    again = generated(
        [], [train[0] | {"problem": "Why?"}], name="again", domain="mine.py:check", data={"train": "set"}
    )
    assert again.stored_plan().roots == folder.stored_plan().roots


def test_a_hint_after_the_problem_is_in_the_prompt_and_one_that_begins_the_reply_is_left_out(generated):
    rows = [{"problem": "What is 6 * 70?", "answer": "420"}]
    folder = generated(
        rows, [{"problem": "1 + 1?", "answer": "2"}], domain="math", prompt={"solve": "{problem}"}
    )
    [root] = read_records(folder.screened, Variant)
    hints = [
        Hint(kind="masked", text="It is 4__.", share=0.3),
        Hint(kind="solution", text="6 * 7", share=0.5),
    ]
    write_records(
        folder.training("ladder").grown, [hinted(root, h).model_copy(update={"id": h.kind}) for h in hints]
    )

    posed = [(row["prompt"][0]["content"], row["answer"]) for row in exported(folder)]

    assert posed == [("What is 6 * 70?", "420"), ("What is 6 * 70?\n\nIt is 4__.", "420")]
    assert "Hints that begin the reply (1) are left out" in Path("set/README.md").read_text()


def test_users_text_cannot_add_markup_or_code_to_the_card(generated):
    from huggingface_hub import DatasetCard
    from markdown_it import MarkdownIt

    hostile = f"{MARKUP}\n```\n# [link](x) | *cell*"
    folder = generated(
        problems("2*x"), problems("sin(x)"), name="<i>[a](b)", prompt={"chat_template_kwargs": {"a": hostile}}
    )
    [root] = read_records(folder.screened, Variant)
    write_records(folder.training("ladder").grown, [child_of(root, "x**2", writer=hostile)])

    export_variants(str(folder.path), "set")

    card = DatasetCard.load("set/README.md")
    page = MarkdownIt("commonmark").enable("table").render(card.text)
    plain = {"h1", "h2", "p", "table", "thead", "tbody", "tr", "th", "td", "pre", "code"}
    assert set(re.findall(r"<(\w+)", page)) == plain
    assert "Variants of &lt;i&gt;[a](b)" in page
    assert (page.count("<pre>"), page.count("<h1>"), card.text.count("```")) == (2, 1, 4)


def test_a_run_in_s3_is_exported_to_s3(generated, s3):
    folder = generated(problems("2*x"), problems("sin(x)"), name="mine")
    for path in filter(Path.is_file, folder.path.rglob("*")):
        s3.put(f"mine/{path.relative_to(folder.path)}", path.read_bytes())

    export_variants(f"{s3.uri}/mine", f"{s3.uri}/set")

    assert {name for name in s3.names() if name.startswith("set/")} == {
        "set/README.md",
        "set/data/train.parquet",
    }
    assert b"# Variants of mine" in s3.get("set/README.md")
    with pytest.raises(LadderError, match="is not empty"):
        export_variants(f"{s3.uri}/mine", f"{s3.uri}/set")


def test_what_cannot_be_exported_is_refused_and_leaves_no_folder(generated):
    folder = generated(problems("2*sin(x)"), problems("sin(x)"))
    for run, out, message in [
        ("run", "run", "is not empty"),
        ("absent", "set", "holds no run"),
        ("run", "set", "Screening kept nothing"),
    ]:
        with pytest.raises(LadderError, match=message):
            export_variants(run, out)
    folder.screened.unlink()
    with pytest.raises(LadderError, match="First run `ladder generate"):
        export_variants("run", "set")

    Path("downloaded.py").write_text("raise SystemExit('imported')")
    stored = folder.stored_plan()
    replace(stored, config=stored.config.replace({"domain": "downloaded.py:check"})).write(folder.plan)
    with pytest.raises(LadderError, match="imports only code that you name"):
        export_variants("run", "set")
    assert not Path("set").exists()


def test_stock_trl_grades_the_first_line_in_the_completion_style(generated, monkeypatch):
    prompt = {"style": "completion", "solve": "{problem} =\n", "max_new_tokens": 6}
    folder = generated(problems("2*x", "3*x**2"), problems("sin(x)"), prompt=prompt)

    export_variants(str(folder.path), "set")
    logged = train_by_the_card("set/README.md", "x^2\nand so on", monkeypatch).state.log_history[0]

    assert (logged["reward"], logged["completions/clipped_ratio"]) == (0.5, 1)
