"""Looks for verified answers to problems, outside any run."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.config import Config, load_config
from ladder.config.admission import check_config
from ladder.config.loading import Overrides, flatten, read_overrides
from ladder.config.server_keys import trust_keys
from ladder.data import Problem
from ladder.data.problem_files import with_columns
from ladder.data.system_messages import without_system_messages
from ladder.domain import REFERENCE, Columns, lacking
from ladder.errors import LadderError, UnreadableError
from ladder.grading.attempts import Attempt
from ladder.grading.grader import Claim
from ladder.grading.needs import named, refuse_ttrl, with_needs
from ladder.grading.solver import Solver
from ladder.process.output import progress
from ladder.runs.export import portable_settings
from ladder.runs.location import Source, config_of_model, read_stored, stored_config, trained_model
from ladder.runs.model_prompt import prompt_from_model
from ladder.runs.plan import with_pinned_model
from ladder.runs.preflight import check_models, check_trainable
from ladder.runs.token_limits import with_token_limits
from ladder.runs.trust import recall
from ladder.sampling.backends import OpenModel, open_sampler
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

log = logging.getLogger(__name__)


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


def read_problem(
    config: Config, text: str, reference: object = None, columns: Columns | None = None
) -> Problem:
    """Read a problem as it was typed."""
    domain, claim = config.load_domain(), Claim.of(text, "", reference, columns)
    text = with_columns(text, claim.columns, domain)
    try:
        return Problem(id="problem", problem=domain.read(text), answer=claim.reference, columns=claim.columns)
    except UnreadableError as error:
        raise LadderError(f"Cannot read the problem {text[:80]!r}: {error}") from None


def solve(
    config: Config,
    problems: Sequence[Problem],
    *,
    samples: int,
    ttrl: bool,
    open_model: OpenModel = open_sampler,
) -> list[list[Attempt]]:
    """Try greedily, then by sampling, then if asked by test-time RL, with one load of the weights.

    Return each problem's attempts. A verified one ends its list. Seeds come from a problem's text, so its
    attempts do not depend on the other problems.
    """
    check_config(config)
    if not problems:
        return []
    problems = without_system_messages(problems, config.load_domain(), config.prompt.system, source="solve")
    config = with_needs(config, [])
    _require_columns(config, problems)
    if ttrl:
        refuse_ttrl(config)
        config.load_rewards()  # The trainer's processes take this one's word for them.
    config = with_token_limits(with_pinned_model(config))
    check_models(config, writing=ttrl, training=ttrl)
    log.info("Solving with %s", config.model)
    if not ttrl:
        return _attempt(config, problems, samples, lambda: open_model(config.model, config.sampler))

    training = ttrl_config(config, model=config.model)
    check_hardware(training.train)
    check_trainable(training)
    with TemporaryDirectory() as scratch, closing(TrainerHandle(training, scratch=Path(scratch))) as weights:
        attempts = _attempt(config, problems, samples, weights.open_sampler)
        for problem, rows in zip(problems, attempts, strict=True):
            if not rows[-1].is_correct and (solution := _train_for(training, weights, problem)):
                rows.append(solution)
    return attempts


def _require_columns(config: Config, problems: Sequence[Problem]) -> None:
    for problem in problems:
        missing = lacking(config.verifier.needs or (), problem.for_checker())
        if not missing:
            continue
        flags = ["--reference TEXT" if name == REFERENCE else f"--column {name}=VALUE" for name in missing]
        advice = " ".join(flags) if len(problems) == 1 else f"that to the row of {problem.problem[:80]!r}"
        raise LadderError(f"To verify an answer, the checker needs {named(missing)}. Add {advice}.")


def _train_for(training: Config, weights: TrainerHandle, problem: Problem) -> Attempt | None:
    training = seeded_for(training, problem)
    with TemporaryDirectory() as scratch:
        test = Path(scratch) / "test.jsonl"
        write_records(test, [])
        search = search_by_training(training, weights, problem, test=test, work=Path(scratch))
    return search.solution


def _attempt(
    config: Config,
    problems: Sequence[Problem],
    samples: int,
    open_policy: Callable[[], AbstractContextManager[Sampler]],
) -> list[list[Attempt]]:
    attempts: list[list[Attempt]] = [[] for _ in problems]
    seed = derive_seed(config.seed, "solve")
    rounds = [("Answering greedily", 1, 0.0)]  # of so many attempts, at that temperature
    if samples:
        rounds.append(("Sampling", samples, config.evaluation.temperature))
    with Solver(config) as solver, open_policy() as sampler:
        for label, count, temperature in rounds:
            left = [at for at, rows in enumerate(attempts) if not (rows and rows[-1].is_correct)]
            if not left:
                break
            # The other samplers are quickest when they have all the work at once.
            is_batched = config.sampler.backend == "transformers"
            size = max(1, config.sampler.batch_size // count) if is_batched else len(left)
            with progress(label, len(left)) as advance:
                for start in range(0, len(left), size):
                    places = left[start : start + size]
                    batch = [problems[at] for at in places]
                    groups = solver.attempt(sampler, batch, count=count, temperature=temperature, seed=seed)
                    for at, group in zip(places, groups, strict=True):
                        attempts[at] += _until_correct(group)
                    advance(len(batch))
    return attempts


def _until_correct(group: list[Attempt]) -> list[Attempt]:
    for count, attempt in enumerate(group, start=1):
        if attempt.is_correct:
            return group[:count]
    return group
