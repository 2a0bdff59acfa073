"""What a change does to a folder with stand-ins for results. test_changes.py has real ones."""

import json
from dataclasses import replace

import pytest

from ladder.config import Config, load_config
from ladder.config.dependencies import OPERATIONAL, STOPPING, TABLE, TESTING
from ladder.config.keys import leaves
from ladder.data import Problem, Variant
from ladder.errors import LadderError
from ladder.results.steps import Step
from ladder.runs import apply, changes
from ladder.runs.layout import RunFolder
from ladder.runs.plan import Plan, plan
from ladder.storage.files import write_record, write_text
from ladder.trainer.history import History

FILES = {
    "variants": ["generation/trees/a.json", "variants.jsonl"],
    "screening": ["screened.jsonl"],
    "training": [
        "checkpoints/step-2/x",
        "model/config.json",
        "controls/roots_only/model/config.json",
        "controls/roots_only/progress/history.json",
    ],
    "grpo_only": [
        "controls/grpo_only/model/config.json",
        "controls/grpo_only/progress/history.json",
    ],
    "grpo_only's score": ["evaluation/grpo_only.jsonl"],
    "base": ["evaluation/base.jsonl"],
    "base samples": ["evaluation/samples/base.jsonl"],
    "scores": ["evaluation/ladder.jsonl", "evaluation/roots_only.jsonl"],
    "samples": ["evaluation/samples/ladder.jsonl"],
    "ttrl": ["ttrl/ladder/1/result.json"],
    "ttrl scores": ["evaluation/ttrl.jsonl", "evaluation/best_of_n.jsonl"],
    "version": ["registration.json"],
    "mlflow run": ["mlflow.json"],
}
VARIANT = '{"id": "v", "problem": "x", "root": "root", "depth": 1, "status": "kept"}'
TTRL = {"ttrl", "ttrl scores", "mlflow run"}
RETRAINED = {"training", "grpo_only", "grpo_only's score", "scores", "samples", "version", *TTRL}
REWRITTEN = {"variants", "screening", *RETRAINED}
BASE = {"base", "base samples"}
RESCORED = {"scores", "samples", "grpo_only's score", *BASE, *TTRL}
# These say how the work is done, or add to it.
NOTHING = [
    "reproduces",
    *("data.columns", "data.description", "verifier.workers", "variants.roots_at_once", "sampler"),
    *("variants.writer.sampler", "evaluation.every", "controls", "ttrl.enabled", "tracking"),
    *("train.gpus", "train.nodes", "train.cpu_processes", "train.activation_checkpointing"),
    *("train.tokens_per_pass", "train.checkpoint_every", "train.checkpoint_minutes"),
    *("train.keep_checkpoints", "train.keep_after_training"),
    *("train.rollouts.url", "train.rollouts.gpu_memory", "train.rollouts.sleep", "train.rollouts.max_gap"),
]
# What is made again, by the longest of these that a key starts with. This is written apart from the table.
EXPECTED = {
    **dict.fromkeys(NOTHING, frozenset()),
    **dict.fromkeys(
        ["model", "revision", "seed", "domain", "domain_options", "prompt.style"], REWRITTEN | BASE
    ),
    **dict.fromkeys(
        ["prompt.chat_template_kwargs", "sampler.backend", "sampler.extra_body"], REWRITTEN | BASE
    ),
    **dict.fromkeys(
        [
            "variants",
            "screen",
            "verifier.needs",
            "data.train",
            "data.variants",
            "variants.writer.sampler.extra_body",
        ],
        REWRITTEN,
    ),
    **dict.fromkeys(["prompt", "verifier"], RETRAINED | BASE),
    **dict.fromkeys(["train", "validation", "verifier.protocol"], RETRAINED),
    "data.validation": frozenset({"screening", *RETRAINED}),
    **dict.fromkeys(["verifier.seconds", "sampler.context"], RESCORED),
    "sampler.url": BASE | TTRL,
    "data.test": RESCORED - {"ttrl"},
    "train.steps": RETRAINED - {"training", "grpo_only"},
    **dict.fromkeys(["train.patience", "validation.patience"], frozenset({"mlflow run"})),
    "controls.grpo_learning_rate": {"grpo_only", "grpo_only's score", "mlflow run"},
    "evaluation": {"samples", "base samples", "mlflow run"},
    "ttrl": TTRL,
}
VALUES = {
    "domain": "mine:check",
    "domain_options": {"largest": 3},
    "verifier.protocol": "paper",
    "reproduces": "mit-bee",
    "train.rewards.functions": {"mine:short": 0.5},
    "variants.rule_share": 0.5,
    "ttrl.problems_per_step": 2,
}
# Every section is turned on, so that each key has a value.
EVERYTHING = {
    "model": "m",
    "domain": "theirs:check",
    "data": {"validation": "v"},
    "variants": {"writer": {"model": "m", "sampler": {}}},
    "train": {"steps": 2, "lora": {}, "hindsight": {}, "growth": {}},
}


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)


def problems(*texts):
    return [Problem(id=text, problem=text) for text in texts]


def claim(folder, planned, **options):
    with folder.lock():
        apply.apply_change(folder, planned, changes.check(folder, planned, trains=True, **options))


def fill(folder, *kinds):
    for name in (name for kind in kinds for name in FILES[kind]):
        path = folder.path / name
        if path.parent.name == "model":
            training = folder.training(name.split("/")[1] if name.startswith("controls") else "ladder")
            write_text((weights := folder.weights / f"{training.arm}-step-2") / path.name, "work")
            training.write_record(weights)
            folder.publish(weights, training.model)
        else:
            write_text(path, VARIANT if name == "screened.jsonl" else "work")
    if "training" in kinds:
        metrics = {"reward/accuracy": 1, "seconds/step": 1}
        for arm in ("ladder", "roots_only"):
            steps = [Step(step=step, metrics=metrics) for step in (1, 2)]
            write_record(folder.training(arm).history, History(steps=steps))


def missing(folder):
    return {kind for kind, names in FILES.items() if not all((folder.path / name).exists() for name in names)}


def with_another(section, key):
    """Return a copy in which that one key differs. It is not validated: some keys change only in twos."""
    name, _, rest = key.partition(".")
    old = getattr(section, name)
    new = with_another(old, rest) if rest else old + 1 if type(old) is int else "another"
    return section.model_copy(update={name: new})


def changed(planned, key):
    roles = {"data.train": "roots", "data.test": "test", "data.validation": "validation"}
    if key in roles:
        return replace(planned, **{roles[key]: problems("other")})
    if key == "data.variants":
        return replace(planned, variants=(Variant(id="v", problem="easier", root="root"),))
    if key in VALUES:
        return replace(planned, config=planned.config.replace({key: VALUES[key]}))
    return replace(planned, config=with_another(planned.config, key))


def test_the_table_has_every_key_and_no_other():
    in_rows = {key for row in TABLE for key in row.keys}
    kinds = [in_rows, set(STOPPING), set(TESTING), set(OPERATIONAL)]

    assert sorted(key for kind in kinds for key in kind) == sorted(leaves(Config)), (
        "see config/dependencies.py"
    )


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
@pytest.mark.parametrize("key", leaves(Config))
def test_a_change_of_each_key_remakes_what_depends_on_it(tmp_path, key):
    folder = RunFolder(tmp_path / "run")
    planned = Plan(load_config(EVERYTHING), problems("root"), problems("test"), problems("validation"))
    if key in ("sampler.backend", "sampler.extra_body"):
        planned = replace(planned, config=planned.config.replace({"variants.writer.sampler": None}))
    if key == "train.rollouts.importance_cap":
        planned = replace(planned, config=planned.config.replace({"train.rollouts.backend": "vllm"}))
    claim(folder, planned)
    fill(folder, *FILES)
    start = max((name for name in EXPECTED if f"{key}.".startswith(f"{name}.")), key=len)
    expected = EXPECTED[start]
    needs_no_redo = not expected or key in (
        "train.steps",
        "train.patience",
        "validation.patience",
        "data.test",
    )

    if not needs_no_redo:
        with pytest.raises(LadderError, match=rf"(?s){key}: .*--redo"):
            claim(folder, changed(planned, key))
        assert (missing(folder), folder.stored_plan()) == (set(), planned)
    claim(folder, changed(planned, key), redo=not needs_no_redo)

    assert missing(folder) == expected
    lost = [name for kind in expected - {"mlflow run"} for name in FILES[kind]]
    assert all((folder.earlier / "1" / name).exists() for name in lost)


def smoke(*overrides):
    return plan(load_config("smoke", overrides))


@pytest.fixture
def folder(tmp_path):
    """A run that has written its variants, and nothing more."""
    folder = RunFolder(tmp_path / "run")
    claim(folder, smoke())
    fill(folder, "variants", "screening")
    return folder


@pytest.mark.parametrize(
    "override", ["variants.roots_at_once=1", "sampler.context=99", "screen.unsolvable=keep"]
)
def test_changing_a_key_that_affects_no_tree_keeps_the_stored_trees(folder, override):
    claim(folder, smoke(override), redo=True)

    assert "variants" not in missing(folder)


@pytest.mark.parametrize(
    ("before", "override", "stay"),
    [
        ("variants.rule_share=1", "model=other", True),
        ("variants.writer.model=writer", "model=other", True),
        ("variants.rule_share=0.5", "model=other", False),
        ("variants.growth=blind", "prompt.max_new_tokens=7", True),
        ("variants.growth=probed", "prompt.max_new_tokens=7", False),
    ],
)
def test_variants_depend_on_the_policy_only_where_it_writes_or_is_probed(folder, before, override, stay):
    claim(folder, smoke(before), redo=True)
    fill(folder, "variants")

    claim(folder, smoke(before, override), redo=True)

    assert folder.variants.exists() == stay


def test_training_settings_may_change_until_there_is_a_checkpoint(folder):
    (folder.path / "checkpoints/.partial").mkdir(parents=True)
    claim(folder, smoke("train.kl=0.5"))
    write_text(folder.path / "checkpoints/step-1/x", "work")

    with pytest.raises(LadderError, match=r"train\.kl: was 0.5"):
        claim(folder, smoke())


def test_fewer_steps_invalidate_only_a_training_that_is_past_them(folder):
    claim(folder, smoke("train.steps=9"))
    write_text(folder.path / "checkpoints/step-4/x", "work")

    claim(folder, smoke("train.steps=4"))
    with pytest.raises(LadderError, match=r"(?s)train\.steps: was 4, is 3.*ladder finish"):
        claim(folder, smoke("train.steps=3"))


def test_another_test_set_is_screened_for_unless_training_has_begun(folder):
    claim(folder, smoke("data.test=demo-test"))
    assert (folder.variants.exists(), folder.screened.exists()) == (True, False)

    fill(folder, "screening", "training")
    claim(folder, smoke("data.test=demo-tune"))
    assert folder.screened.exists()

    claim(folder, smoke("data.test=demo-tune", "train.kl=0.5"), redo=True)
    assert not folder.screened.exists()


def test_the_base_models_validation_score_goes_with_its_validation_set(folder):
    claim(folder, smoke("data.validation=demo-tune"), redo=True)
    fill(folder, "base")
    write_text(folder.validated("base"), "work")

    claim(folder, smoke("data.validation=contest-tune"), redo=True)

    assert (folder.arm("base").exists(), folder.validated("base").exists()) == (True, False)


def test_probed_variants_that_no_model_is_trained_on_are_not_kept_for_another_limit(folder):
    claim(folder, smoke("variants.growth=probed"), redo=True)
    fill(folder, "variants")

    with pytest.raises(LadderError, match="the variants: generation"):
        changes.check(folder, smoke("variants.growth=probed", "prompt.max_new_tokens=7"), trains=False)


def test_problem_files_are_compared_by_content(folder, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("x*exp(x)")
    claim(folder, smoke(f"data.train={tmp_path}/a.txt"), redo=True)
    fill(folder, "variants")

    claim(folder, smoke(f"data.train={tmp_path}/b.txt"))
    (tmp_path / "b.txt").write_text("x*exp(2*x)")
    with pytest.raises(LadderError, match=r"data\.train: holds other problems"):
        claim(folder, smoke(f"data.train={tmp_path}/b.txt"))


def test_new_weights_under_the_same_name_are_noticed_and_a_copy_is_not(folder, tmp_path):
    (tmp_path / "m").mkdir()
    weights = tmp_path / "m/model.safetensors"
    weights.write_bytes(bytes(1 << 23))
    claim(folder, smoke(f"model={tmp_path}/m"), redo=True)
    fill(folder, "base")

    weights.write_bytes(bytes(1 << 23))
    claim(folder, smoke(f"model={tmp_path}/m"))
    weights.write_bytes(bytes(1 << 22) + b"1" * (1 << 14) + bytes((1 << 22) - (1 << 14)))
    with pytest.raises(LadderError, match="model: has the same name, but other content"):
        claim(folder, smoke(f"model={tmp_path}/m"))


def test_redo_never_deletes_the_model_that_it_is_to_start_from(folder):
    fill(folder, "training")

    with pytest.raises(LadderError, match="Change --out"):
        claim(folder, smoke(f"model={folder.path}"), redo=True)
    assert (folder.path / "model").exists()


def test_an_edit_of_the_runs_own_config_file_is_noticed(folder):
    folder.config.write_text(folder.config.read_text().replace("seed: 0", "seed: 1"))

    with pytest.raises(LadderError, match="seed: was 0, is 1"):
        claim(folder, plan(load_config(folder.config)))


def test_a_users_files_are_never_overwritten(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")

    with pytest.raises(LadderError, match=r"not a run's folder, yet has config\.yaml"):
        claim(RunFolder(tmp_path), smoke(), redo=True)
    assert (tmp_path / "config.yaml").read_text() == "mine"


def test_two_runs_cannot_share_a_folder(folder):
    with folder.lock(), pytest.raises(LadderError, match="Another ladder"):
        claim(folder, smoke())


def test_starting_from_a_run_with_no_reusable_result_is_refused(folder):
    with pytest.raises(LadderError, match=r"(?s)nothing to take.*seed: was 0, is 1.*set model="):
        changes.check_copying(folder, smoke("seed=1"), trains=True)


def test_a_run_from_before_importance_weights_resumes_without_them(tmp_path):
    folder = RunFolder(tmp_path / "run")
    config = load_config("smoke", ["train.gpus=1", "train.rollouts.backend=vllm"])
    claim(folder, plan(config))
    stored = json.loads((folder.plan / "settings.json").read_text())
    del stored["config"]["train"]["rollouts"]["importance_cap"]
    stored["format"] = 1
    folder.state.unlink()
    (folder.plan / "settings.json").write_text(json.dumps(stored))

    assert config.train.rollouts.importance_cap == 3
    fill(folder, "screening", "training")
    claim(folder, again := plan(config, folder.stored_plan()))
    assert again.config.train.rollouts.importance_cap is None
    with pytest.raises(LadderError, match="importance_cap: was None, is 3"):
        claim(folder, plan(config.replace({"train.rollouts.importance_cap": 3}), folder.stored_plan()))


def test_a_chat_run_from_before_boxes_counted_resumes_with_tags_alone(tmp_path):
    folder, chat = RunFolder(tmp_path / "run"), load_config("smoke", ["prompt.style=chat"])
    claim(folder, plan(chat))
    stored = json.loads((folder.plan / "settings.json").read_text())
    del stored["config"]["prompt"]["accept_boxed"]
    stored["format"] = 1
    folder.state.unlink()
    (folder.plan / "settings.json").write_text(json.dumps(stored))
    fill(folder, "base")

    for _ in range(2):
        claim(folder, again := plan(chat, folder.stored_plan()))
        assert not again.config.prompt.accept_boxed
    with pytest.raises(LadderError, match="accept_boxed: was False, is True"):
        claim(folder, plan(chat.replace({"prompt.accept_boxed": True}), folder.stored_plan()))


def test_a_run_whose_budget_counted_requests_resumes_with_that_budget(tmp_path):
    (tmp_path / "roots.txt").write_text("x*exp(x)\n")
    config = load_config({"model": str(tmp_path), "data": {"train": str(tmp_path / "roots.txt")}})
    config = config.replace({"prompt.style": "completion"})
    folder = RunFolder(tmp_path / "run")
    claim(folder, plan(config))
    fill(folder, "variants")
    settings = json.loads((folder.plan / "settings.json").read_text())
    del settings["config"]["variants"]["top_ups"]
    (folder.plan / "settings.json").write_text(json.dumps(settings))

    for _ in range(2):
        claim(folder, plan(config, folder.stored_plan()))

    assert (config.variants.top_ups, folder.stored_plan().config.variants.top_ups) == (3, 0)
    assert "variants" not in missing(folder)
