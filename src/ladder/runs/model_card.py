"""Writes an export's `README.md`: a model card with the hub's metadata, and lines that use the model."""

import re
from typing import Any

from ladder.data.data_sets import HUB
from ladder.process.output import printable
from ladder.results.flavor import PromptFile
from ladder.results.scores import Score
from ladder.runs.provenance import Evaluation, Lineage, Provenance
from ladder.storage import hub

CARD = "README.md"

_DATA_SET = re.compile(rf"{HUB}([\w.-]+/[\w.-]+)")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]|^[-+=]|(?<=\d)[.)](?= )")


def model_card(name: str, provenance: Provenance, prompt: PromptFile | None, *, loader: str) -> str:
    """`loader` is the class of transformers that loads the model. Without a `prompt`, its text is unknown."""
    parts = [
        f"---\n{_metadata(name, provenance)}\n---",
        f"# {_text(name)}",
        "This model was trained with ladder, in which a model teaches itself from easier variants of its "
        "problems and from a verifier's verdicts. The licence of its base model applies.",
        *(_use(prompt, provenance.example, loader) if prompt else _unknown_prompt()),
        "## Training",
        *_training(provenance),
        "## Scores",
        *_scores(provenance.evaluation),
    ]
    return "\n\n".join(parts) + "\n"


def _metadata(name: str, provenance: Provenance) -> str:
    from huggingface_hub import EvalResult, ModelCardData

    lineage, evaluation = provenance.lineage, provenance.evaluation
    fields: dict[str, Any] = {}
    if lineage.base and lineage.is_base_on_hub:
        fields |= {"base_model": hub.split_revision(lineage.base)[0], "base_model_relation": "finetune"}
    data_sets = [_DATA_SET.match(run.roots or "") for run in lineage.runs]
    fields["datasets"] = list(dict.fromkeys(match[1] for match in data_sets if match)) or None
    if evaluation:
        on_hub = _DATA_SET.match(evaluation.test)
        result = EvalResult(
            task_type="text-generation",
            dataset_type=on_hub[1] if on_hub else re.sub(r"[^A-Za-z0-9_.-]", "-", evaluation.test),
            dataset_name=_one_line(evaluation.test),
            metric_type="accuracy",
            metric_value=round(evaluation.score.accuracy, 4),
        )
        fields |= {"model_name": _one_line(name), "eval_results": [result]}
    data = ModelCardData(
        library_name="transformers", pipeline_tag="text-generation", tags=["ladder", "grpo"], **fields
    )
    return data.to_yaml(line_break="\n")


def _use(prompt: PromptFile, example: str | None, loader: str) -> list[str]:
    parts = [
        "## Use",
        "These lines need `transformers`, `torch` and `accelerate`. They give the greedy reply, as "
        "`generation_config.json` says, and do not verify it.",
        _block(_python(prompt, example, loader), "python"),
    ]
    if prompt.style == "chat":
        request = "Send the same messages to `/v1/chat/completions`"
        request += ", and the variables as `chat_template_kwargs`." if prompt.chat_template_kwargs else "."
    else:
        request = 'Send the filled prompt to `/v1/completions`, with `"stop": ["\\n"]`.'
    parts += [
        f'`vllm serve` gives the greedy reply to a request with `"temperature": 0`. {request}',
        "## Writing a problem",
        "The model has seen its problems in one form, to which ladder brings each one first. So do "
        "`ladder solve` and MLflow's `predict`, but the lines above and vLLM pass a problem on as it is, and "
        "another spelling may get another answer.",
    ]
    if example:
        parts += ["Write it like this one, which is from the training set:", _block(example, "text")]
    return parts


def _unknown_prompt() -> list[str]:
    return [
        "## Use",
        "The model was trained on the default prompt of its domain, whose code was not at hand for this "
        "export. `ladder solve` uses it, given that code.",
    ]


def _python(prompt: PromptFile, example: str | None, loader: str) -> str:
    """Users' text stands in it only as literals."""
    template = [f"    {line!r}" for line in prompt.template.splitlines(keepends=True)]
    lines = [
        f"from transformers import {loader}, AutoTokenizer",
        "",
        'MODEL = "."  # the folder of this file, or the model\'s name on the hub',
        *("PROMPT = (", *template, ")"),
        "",
        "tokenizer = AutoTokenizer.from_pretrained(MODEL)",
        f'model = {loader}.from_pretrained(MODEL, device_map="auto")',
        "",
        "",
        "def solve(problem):",
        '    prompt = PROMPT.replace("{problem}", problem)',
    ]
    if prompt.style == "chat":
        system = "" if prompt.system is None else f'{{"role": "system", "content": {prompt.system!r}}}, '
        variables = f", **{prompt.chat_template_kwargs!r}" if prompt.chat_template_kwargs else ""
        lines += [
            f'    messages = [{system}{{"role": "user", "content": prompt}}]',
            "    inputs = tokenizer.apply_chat_template(",
            f'        messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"{variables}',
            "    )",
        ]
        opening = f"{prompt.opening!r} + " if prompt.opening else ""
        reply = f"{opening}tokenizer.decode(tokens)"
    else:
        lines.append('    inputs = tokenizer(prompt, return_token_type_ids=False, return_tensors="pt")')
        reply = 'tokenizer.decode(tokens).partition("\\n")[0]'
    lines += [
        "    output = model.generate(**inputs.to(model.device))",
        '    tokens = output[0, inputs["input_ids"].shape[1] :].tolist()',
        "    tokens = [token for token in tokens if token not in model.generation_config.eos_token_id]",
        f"    return {reply}",
    ]
    if example:
        lines += ["", "", f"print(solve({example!r}))"]
    return "\n".join(lines)


def _training(provenance: Provenance) -> list[str]:
    lineage = provenance.lineage
    rows = [["Run", "Domain", "Training problems", "Steps"]]
    for number, run in enumerate(lineage.runs, start=1):
        cells = [f"{number}: {run.name}" if run.name else number, run.domain, run.roots, run.step]
        rows.append(["unknown" if cell is None else _text(str(cell)) for cell in cells])
    chain = " Each run started from the model of the one before." if len(lineage.runs) > 1 else ""
    parts = [f"{_base(lineage)}{chain}", _table(rows)]
    if provenance.roots is not None:
        parts.append(
            f"The last run began with {provenance.roots:,} problem(s), and "
            f"{provenance.variants:,} variant(s) of them."
        )
    if provenance.description:
        parts.append(f"The data: {_text(provenance.description)}")
    return parts


def _base(lineage: Lineage) -> str:
    if not lineage.base:
        return "The base model is no longer known."
    if not lineage.is_base_on_hub:
        return f"The base model is {_text(lineage.base)}, which was not taken from the hub."
    name, revision = hub.split_revision(lineage.base)
    return f"The base model is {_text(name)}{f', at the revision {_text(revision)}' if revision else ''}."


def _scores(evaluation: Evaluation | None) -> list[str]:
    if not evaluation:
        return ["No run has scored these weights. `ladder evaluate PRESET --set model=MODEL` does."]
    rows = [["", "Accuracy", "95% interval", "Solved"], *_score_rows("This model", evaluation.score)]
    if evaluation.base_score:
        rows += _score_rows("The model that its run started from", evaluation.base_score)
    parts = [f"One greedy answer to each problem of {_text(evaluation.test)}:", _table(rows)]
    notes = list(evaluation.notes)
    if evaluation.rounded_to:
        notes.append(
            f"The scores were measured before the weights were rounded to {evaluation.rounded_to}, which may "
            "change some answers."
        )
    if notes:
        parts += ["Read this before you quote them:", "\n".join(f"- {_text(note)}" for note in notes)]
    return parts


def _score_rows(label: str, score: Score) -> list[list[str]]:
    rows = [[label, f"{score.accuracy:.1%}", _range(score.interval), f"{score.correct} of {score.problems}"]]
    for k in sorted({min(score.pass_at), max(score.pass_at)}) if score.pass_at else ():
        sampled = score.pass_at[k]
        rows.append([f"Its sampled pass@{k}", f"{sampled.value:.1%}", _range(sampled.interval), ""])
    return rows


def _range(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def _table(rows: list[list[str]]) -> str:
    heading, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *body])


def _block(text: str, language: str) -> str:
    """Its fence is longer than any row of backticks in the text."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _text(text: str) -> str:
    """Return Markdown that shows the text as it is, on one line."""
    return _MARKUP.sub(r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
