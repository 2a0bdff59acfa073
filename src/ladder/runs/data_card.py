"""The `README.md` of exported variants: what they are, and the lines of stock TRL that train on them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from keyword import iskeyword
from pathlib import PurePath
from typing import Any

import yaml

from ladder.config import Config
from ladder.data import GIVEN, HINTS, RULES, Variant
from ladder.domain.base import overrides
from ladder.domain.code import is_code, is_file
from ladder.domain.reward_functions import reward_name
from ladder.domain.trl_functions import FULL_MARKS
from ladder.errors import LadderError
from ladder.process.secrets import find_secret, without_secrets
from ladder.runs.provenance import public_model, public_name
from ladder.storage import hub

DATA_FILE = "data/train.parquet"
# The folder to which the card has a starting model exported, unless TRL can take that from the hub.
STARTING_MODEL = "starting-model"

_SOURCES = {RULES: "the domain's rules", GIVEN: "the user's own file", HINTS: "a root with a hint"}
_MARKUP = re.compile(r"[\\`*{}\[\]<>#|~&$]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Contents:
    run: str
    """The name of the run's folder."""
    nodes: Sequence[Variant]
    leaks: int
    begun_replies: int
    """The hints that were left out, as they begin the reply."""


def data_card(config: Config, contents: Contents, *, place: str) -> str:
    """`place` is the last name of the data set's folder. The card may be published, so it has no paths."""
    model = config.model if _is_plain_on_hub(config) else STARTING_MODEL
    header = {
        "task_categories": ["text-generation"],
        "tags": ["ladder", "trl", "grpo"],
        "configs": [{"config_name": "default", "data_files": [{"split": "train", "path": DATA_FILE}]}],
    }
    parts = [
        f"---\n{yaml.safe_dump(header, sort_keys=False)}---",
        f"# Variants of {_escaped(contents.run)}",
        *_what_it_is(config, contents),
        "## Training with TRL",
        *(_EXPORT_FIRST if model == STARTING_MODEL else ()),
        "Run these lines in the folder that contains this one.",
        f"```python\n{_training_lines(config, model, place)}\n```",
        *_remarks(config),
        "## Columns",
        _COLUMNS,
    ]
    return "\n\n".join(parts) + "\n"


_EXPORT_FIRST = (
    "First make plain weights of the starting model, in the folder that contains this one. `MODEL` is the "
    "`model` in the run's `config.yaml`. Without that model, give `GRPOTrainer` any other.",
    f"```sh\nladder export MODEL --out {STARTING_MODEL}\n```",
)

_COLUMNS = """\
| Column | Holds |
|---|---|
| `prompt` | the prompt as training posed it |
| `problem` | the problem alone, for the checker. Any columns between this and `id` are the checker's too |
| `id` | the row's id in the run |
| `root`, `parent`, `depth` | the hard problem that it came from, the nearest row above it, and its level |
| `source` | who wrote it |
| `pass_rate` | the share of the starting model's answers that were right, where that was measured |

Where the checker has a column of one of the last six names, the one described here is `variant_NAME`."""


def _what_it_is(config: Config, contents: Contents) -> list[str]:
    sources = Counter(node.writer for node in contents.nodes)
    table = ["| Source | Rows |", "|---|---|"]
    for writer, count in sources.most_common():
        label = _SOURCES.get(writer) or _escaped(public_model(writer)) if writer else "the roots"
        table.append(f"| {label} | {count:,} |")
    left_out = (
        f"Leaks removed: {contents.leaks:,}. A leak is a test or validation problem of that run in any form "
        "that the domain recognizes, or a variant of one. No other test set was screened for."
    )
    if contents.begun_replies:
        left_out += (
            f" Hints that begin the reply ({contents.begun_replies:,}) are left out too, as a stock trainer "
            "would grade the rest of the reply alone."
        )
    return [
        f"{len(contents.nodes):,} problems from the ladder run {_escaped(contents.run)}: its hard problems, "
        f"and the easier variants that screening kept. The domain is {_escaped(public_name(config.domain))}, "
        f"and the run's starting model is {_escaped(public_model(config.model))}.",
        "\n".join(table),
        left_out,
    ]


def _is_plain_on_hub(config: Config) -> bool:
    """TRL trains no adapter by its name. Where the hub does not say which it is, an export suits both."""
    if config.sampler.backend == "openai":  # The name is the server's own.
        return False
    try:
        return hub.is_name(config.model) and not hub.is_adapter(config.model)
    except LadderError:
        return False


def _training_lines(config: Config, model: str, place: str) -> str:
    imports, rewards, weights = _rewards(config)
    model, revision = hub.split_revision(model)
    settings: dict[str, Any] = {"max_completion_length": config.prompt.max_new_tokens}
    settings["reward_weights"] = weights
    if config.prompt.chat_template_kwargs:
        settings["chat_template_kwargs"] = dict(config.prompt.chat_template_kwargs)
    if revision:
        settings["model_init_kwargs"] = {"revision": revision}
    lines = [
        "from functools import partial",
        "",
        "from datasets import load_dataset",
        "from trl import GRPOConfig, GRPOTrainer",
        "",
        imports,
        "",
        f"dataset = load_dataset({_literal(place)}, split='train')  # this folder, or its name on a hub",
        "rewards = [",
        *(f"    {reward}," for reward in rewards),
        "]",
        f"args = GRPOConfig('trained'{_keywords(settings)})",
        f"trainer = GRPOTrainer({_literal(model)}, rewards, args, train_dataset=dataset)",
        "trainer.train()",
    ]
    return "\n".join(lines)


def _rewards(config: Config) -> tuple[str, list[str], list[float]]:
    """Return the line that imports the reward functions, each function as code, and their weights."""
    domain, weights = config.load_domain(), config.train.rewards
    options = {name: it for name, it in config.domain_options.items() if not find_secret(name, it)}
    shared: dict[str, Any] = {"domain": public_name(config.domain)}
    if options:
        shared["domain_options"] = options
    if config.prompt.style != "chat":
        shared["prompt_style"] = config.prompt.style

    imports = "import ladder"
    if domain.checker.reads_completions:  # It was written for TRL, which calls it as it is.
        place = config.domain.rpartition(":")[0]
        module = PurePath(place).stem if is_file(config.domain) else place
        function = reward_name(config.domain)
        if all(map(_is_name, [*module.split("."), function])):
            imports += f"\nfrom {module} import {function} as checker"
        else:
            found = f"getattr(importlib.import_module({_literal(module)}), {_literal(function)})"
            imports += f"\nimport importlib\n\nchecker = {found}"
        full_marks, shared = options.pop(FULL_MARKS, 1), {}
        rewards, shares = [f"partial(checker{_keywords(options)})"], [weights.accuracy / full_marks]
    else:
        own = dict(shared)
        if config.verifier.protocol:
            own["protocol"] = config.verifier.protocol
        if not config.prompt.accept_boxed:
            own["accept_boxed"] = False
        rewards, shares = [f"partial(ladder.accuracy_reward{_keywords(own)})"], [weights.accuracy]
    if weights.format and (config.prompt.style == "chat" or overrides(domain, "extract_answer")):
        rewards.append(f"partial(ladder.format_reward{_keywords(shared)})")
        shares.append(weights.format)
    return imports, rewards, shares


def _remarks(config: Config) -> list[str]:
    """Say what the lines need, and where they pay other rewards than the run did."""
    remarks = []
    if is_code(config.domain):
        code = _escaped(public_name(config.domain).rpartition(":")[0])
        remarks.append(f"The checker is not in this data set. Put {code} where these lines run.")
    if hidden := [name for name, it in config.domain_options.items() if find_secret(name, it)]:
        remarks.append(f"Add the domain's secret options: {_escaped(', '.join(hidden))}.")
    if functions := ", ".join(map(public_name, config.train.rewards.functions)):
        remarks.append(f"The run also paid these rewards, which the lines leave out: {_escaped(functions)}.")
    return [" ".join(remarks)] if remarks else []


def _keywords(values: Mapping[str, Any]) -> str:
    """Return them as further arguments of a call. A name that the user chose need be no identifier."""
    if all(map(_is_name, values)):
        return "".join(f", {name}={_literal(value)}" for name, value in values.items())
    return f", **{_literal(dict(values))}"


def _is_name(text: str) -> bool:
    return text.isidentifier() and not iskeyword(text)


def _literal(value: object) -> str:
    """Return a JSON value as Python, on one line, and with nothing that would end the block of code."""
    return repr(value).replace("`", r"\x60")


def _escaped(text: str) -> str:
    """Return the user's text as Markdown that shows just that text, on one line."""
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", " ".join(without_secrets(text).split()))
