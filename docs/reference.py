"""Writes docs/reference.md from the code: `python -m docs.reference`. With `--check` it only compares."""

import inspect
import json
import sys
from pathlib import Path
from typing import Any, get_args

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import ladder
from ladder import components
from ladder.cli.app import app
from ladder.config import Config, load_config
from ladder.config.admission import LIMITS
from ladder.config.keys import keys
from ladder.runs.departures import Departure, departures
from ladder.runs.paper import EXPERIMENTS
from pipelines.flows import PIPELINES
from tests.fixtures.families import FAMILIES

PAGE = Path(__file__).with_name("reference.md")
FUNCTIONS = (
    *(ladder.run, ladder.sweep, ladder.evaluate, ladder.load, ladder.compare),
    *(ladder.solve, ladder.Model, ladder.export, ladder.verify),
)
# It has the same keys as `sampler`.
NOT_EXPANDED = "variants.writer.sampler."

TEMPLATE = """\
# Reference

`make reference` generates this page from the code.

## Commands

`ladder COMMAND --help` explains each option.

{commands}

## Python

`config` is a preset's name, a YAML file, a run's folder or a mapping. A mistake raises `ladder.LadderError`.
`help(ladder.run)` says more, and `ladder.__version__` is the release.

```python
{functions}
```

## Config keys

{config_keys}

## Departures from the paper

The presets `llama-3b` and `mit-bee` follow every setting that the paper or its authors' public configuration
gives, but for these. A run's report and its `summary.json` list its own departures. Those include what your
settings change, and any gap of over a tenth in its test problems, its kept variants or its epochs.

{departures}

## Model families

For a tiny random model of each, `tests/trainer/test_families.py` holds sampling, scoring and a training step
to plain transformers, with an adapter and without. Unless a family is packed, a pass has one sequence.

{families}

Every model is tried before a run trains it. ladder builds a small random model of its architecture, trains
that for a step with your settings, and saves, samples and scores it. If a result differs from plain
transformers, `ladder run`, `ladder check` and a pipeline's `plan` refuse the model with the reason. Where no
small model can be built, they check only that the settings fit.

## Pipelines

{pipelines}

{parameters}

## Components

`components/NAME/component.yaml` explains each input.

{components}
"""


def page() -> str:
    return TEMPLATE.format(
        commands=_commands(),
        functions="\n".join(_signature(function) for function in FUNCTIONS),
        config_keys=_config_keys(),
        departures=_departures(),
        families=_families(),
        pipelines=_pipelines(),
        parameters=_parameters(),
        components=_components(),
    )


def _commands() -> str:
    group: Any = typer.main.get_command(app)
    rows = []
    for name, command in group.commands.items():
        usage, options = ["ladder", name], []
        for parameter in command.params:
            if parameter.param_type_name == "argument":
                usage.append(parameter.metavar or parameter.name.upper())
            else:
                options += [*parameter.opts, *parameter.secondary_opts]
        rows.append([f"`{' '.join(usage)}`", _first_paragraph(command.help), _names(options)])
    return _table(["Command", "Does", "Options"], rows)


def _signature(function: Any) -> str:
    names = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in names:
            names.append("*")
        names.append(parameter.name)
    return f"ladder.{function.__name__}({', '.join(names)})"


def _config_keys() -> str:
    rows = []
    for key, field in keys(Config):
        if key.startswith(NOT_EXPANDED) or (_is_section(field) and not field.description):
            continue
        if not field.description:
            raise ValueError(f"The config key {key} has no docstring.")
        default = "required" if field.is_required() else _value(field.default)
        limit = f" At most {LIMITS[key]:,}." if key in LIMITS else ""
        rows.append([f"`{key}`", default, _first_paragraph(field.description) + limit])
    return _table(["Key", "Default", "Meaning"], rows)


def _is_section(field: FieldInfo) -> bool:
    kinds = (field.annotation, *get_args(field.annotation))
    return any(isinstance(kind, type) and issubclass(kind, BaseModel) for kind in kinds)


def _departures() -> str:
    presets: dict[Departure, list[str]] = {}
    for name in EXPERIMENTS:
        for departure in departures(load_config(name)):
            presets.setdefault(departure, []).append(name)
    rows = [[_names(names), it.setting, it.paper, it.ours, it.reason] for it, names in presets.items()]
    return _table(["Preset", "Setting", "The paper", "Here", "Why"], rows)


def _families() -> str:
    rows = []
    for name, family in FAMILIES.items():
        rows.append([name, f"`{family.architecture}`", family.trait, "yes" if family.packs else "no"])
    return _table(["Family", "Class", "Has", "Packed"], rows)


def _pipelines() -> str:
    rows = []
    for pipeline in PIPELINES:
        spec = pipeline.component_spec
        fields = [_form_name(name) for name in spec.inputs]
        rows.append([f"`{spec.name}`", _first_paragraph(spec.description), _names(fields)])
    return _table(["Pipeline", "Does", "Parameters"], rows)


def _parameters() -> str:
    """List each parameter once. Where a pipeline has another default than the first, say so."""
    rows: dict[str, list[str]] = {}
    first_defaults: dict[str, object] = {}
    for pipeline in PIPELINES:
        spec = pipeline.component_spec
        for name, field in spec.inputs.items():
            if name not in rows:
                rows[name] = [f"`{_form_name(name)}`", _value(field.default), field.description]
                first_defaults[name] = field.default
            elif field.default != first_defaults[name]:
                rows[name][1] += f"; {_value(field.default)} in `{spec.name}`"
    return _table(["Parameter", "Default", "Meaning"], list(rows.values()))


def _form_name(name: str) -> str:
    """The compiler renames `from_run`, since no Python parameter can be named `from`."""
    return "from" if name == "from_run" else name


def _components() -> str:
    rows = []
    for name in components.__all__:
        spec = getattr(components, name).component_spec
        summary = _first_paragraph(spec.description)
        rows.append([f"`{name}`", summary, _names(list(spec.inputs)), _names(list(spec.outputs or {}))])
    return _table(["Component", "Does", "Inputs", "Outputs"], rows)


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [headings, *rows]]
    lines.insert(1, "|---" * len(headings) + "|")
    return "\n".join(lines)


def _first_paragraph(text: str) -> str:
    return " ".join(text.partition("\n\n")[0].split())


def _names(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _value(value: object) -> str:
    if value == "":
        return "empty"
    if isinstance(value, BaseModel):
        return "`{}`"
    return f"`{json.dumps(value)}`".replace('"', "")


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit("docs/reference.md is stale. Run `make reference`.")
