"""Looks for a verified answer to one problem, outside any run."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.config import Config, load_config
from ladder.config.admission import check_config
from ladder.config.loading import Overrides, flatten, read_overrides
from ladder.config.server_keys import trust_keys
from ladder.data import Problem
from ladder.data.problem_files import with_columns
from ladder.domain import REFERENCE, Columns, lacking
from ladder.errors import LadderError, UnreadableError
from ladder.grading.attempts import Attempt
from ladder.grading.grader import Claim
from ladder.grading.needs import named, refuse_ttrl, with_needs
from ladder.grading.solver import Solver
from ladder.runs.export import portable_settings
from ladder.runs.location import Source, config_of_model, read_stored, stored_config, trained_model
from ladder.runs.model_prompt import prompt_from_model
from ladder.runs.plan import with_pinned_model
from ladder.runs.preflight import check_models, check_trainable
from ladder.runs.token_limits import with_token_limits
from ladder.runs.trust import recall
from ladder.sampling.backends import open_sampler
from ladder.sampling.sampler import Sampler
from ladder.seeds import derive_seed
from ladder.storage.fetch import is_on_hub, pinned
from ladder.storage.files import write_records
from ladder.trainer.launch import check_hardware
from ladder.trainer.ttrl.handle import TrainerHandle
from ladder.trainer.ttrl.search import search_by_training, seeded_for, ttrl_config

WITHOUT_A_MODEL = "smoke"
# An adapter and a small batch, so that test-time RL fits wherever the model itself does.
FOR_ANY_MODEL = {"train": {"lora": {}, "problems_per_step": 8}}


def solving_config(model: str | None, source: Source | None, overrides: Overrides) -> Config:
    """Trust a domain's code only if the user names it, in `source` or the overrides."""
    config = _solving_config(model, source, overrides)
    if source:
        config.trust_code()
        trust_keys(config)
        return config.replace(prompt_from_model(config))
    if model and not is_on_hub(model):  # No note of the user's is about a name on the hub.
        recall(config, model)
    return config


def _solving_config(model: str | None, source: Source | None, overrides: Overrides) -> Config:
    """A trained model goes with its run's config, as it was trained on that run's prompt."""
    if model is None:
        return load_config(source or WITHOUT_A_MODEL, overrides)
    own = stored_config(model)
    weights = trained_model(model) if own else pinned(model)
    if not weights:  # The run has trained none, and stands for its base model.
        return load_config(source or read_stored(str(own)), overrides)
    named = flatten(dict(read_overrides(overrides)))
    if not is_on_hub(weights):
        own = own or config_of_model(weights)
    elif not source and named.get("sampler.backend") != "openai":  # A server has names of its own.
        own = config_of_model(pinned(weights, named.get("revision")))

    settings = source or (read_stored(own) if own else FOR_ANY_MODEL)
    if own and is_on_hub(weights):  # Anyone may have written it, so it chooses no server and no file.
        settings = portable_settings(read_stored(own))
    # A revision in the config is that of the config's own model.
    config = load_config(settings, {"model": weights, "revision": None})
    if own:
        config = config.replace({"sampler": config.sampler.local()})
    if own and not source and named.get("prompt.style", config.prompt.style) != config.prompt.style:
        config = config.replace({"prompt.solve": None})  # Its text is for the other style.
    return load_config(config.model_dump(exclude_unset=True), overrides)


def solve(
    config: Config,
    text: str,
    *,
    samples: int,
    ttrl: bool,
    reference: object = None,
    columns: Columns | None = None,
) -> list[Attempt]:
    """Try greedily, then by sampling, then if asked by test-time RL. A verified attempt ends the list."""
    check_config(config)
    domain, claim = config.load_domain(), Claim.of(text, "", reference, columns)
    text = with_columns(text, claim.columns, domain)
    try:
        problem = Problem(
            id="problem", problem=domain.read(text), answer=claim.reference, columns=claim.columns
        )
    except UnreadableError as error:
        raise LadderError(f"Cannot read the problem {text[:80]!r}: {error}") from None
    config = with_needs(config, [])
    if missing := lacking(config.verifier.needs or (), problem.for_checker()):
        flags = ["--reference TEXT" if name == REFERENCE else f"--column {name}=VALUE" for name in missing]
        raise LadderError(f"To verify an answer, the checker needs {named(missing)}. Add {' '.join(flags)}.")
    if ttrl:
        refuse_ttrl(config)
        config.load_rewards()  # The trainer's processes take this one's word for them.
    config = with_token_limits(with_pinned_model(config))
    check_models(config, writing=ttrl, training=ttrl)
    if not ttrl:
        return _attempt(config, problem, samples, lambda: open_sampler(config.model, config.sampler))

    training = seeded_for(ttrl_config(config, model=config.model), problem)
    check_hardware(training.train)
    check_trainable(training)
    with TemporaryDirectory() as scratch, closing(TrainerHandle(training, scratch=Path(scratch))) as weights:
        rows = _attempt(config, problem, samples, weights.open_sampler)
        if rows[-1].is_correct:
            return rows
        test = Path(scratch) / "test.jsonl"
        write_records(test, [])
        search = search_by_training(training, weights, problem, test=test, work=Path(scratch))
    return [*rows, search.solution] if search.solution else rows


def _attempt(
    config: Config, problem: Problem, samples: int, open_policy: Callable[[], AbstractContextManager[Sampler]]
) -> list[Attempt]:
    rows, seed = [], derive_seed(config.seed, "solve")
    rounds = [(1, 0.0)]  # of so many attempts, at that temperature
    if samples:
        rounds.append((samples, config.evaluation.temperature))
    with Solver(config) as solver, open_policy() as sampler:
        for count, temperature in rounds:
            [group] = solver.attempt(sampler, [problem], count=count, temperature=temperature, seed=seed)
            for attempt in group:
                rows.append(attempt)
                if attempt.is_correct:
                    return rows
    return rows
