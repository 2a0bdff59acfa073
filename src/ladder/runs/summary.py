"""Sums up whatever results are in a run's folder."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel, ConfigDict, Field

from ladder.config import Config
from ladder.config.keys import get
from ladder.curriculum.findings import Account, SftExample
from ladder.curriculum.funnel import Funnel, funnel, shortfall
from ladder.data import GIVEN, HINTS, RULES, Problem, Variant
from ladder.data.copies import copy_notes, find_copies, without_copies
from ladder.grading.attempts import Attempt, CheckerErrors
from ladder.grading.needs import needs_note
from ladder.results.arms import (
    BASE,
    BEST_OF_N,
    LADDER,
    SEARCHES,
    SFT_ONLY,
    TIMED,
    TTRL,
    control_sizes,
    timed_controls,
)
from ladder.results.scores import Comparison, Score, attempts_at, compare_arms, score
from ladder.results.steps import TEST_ACCURACY, VALIDATION_ACCURACY, training_seconds
from ladder.runs.contamination import read_contaminated
from ladder.runs.departures import Departure, departures_of_run
from ladder.runs.integrity import check_whole
from ladder.runs.layout import RunFolder
from ladder.runs.plan import Plan
from ladder.runs.scored import scored_problems
from ladder.runs.ttrl_summary import ttrl_notes, ttrl_totals
from ladder.storage.fetch import IN_A_RUN
from ladder.storage.files import Record, read_any_records, read_records
from ladder.trainer.history import History
from ladder.trainer.schedule import is_over
from ladder.trainer.ttrl.results import Totals

MAX_IDS_SHOWN = 10
UNCHECKED = "These scores may count contaminated problems. `ladder evaluate` leaves those out."


class TrainingTotals(BaseModel):
    model_config = ConfigDict(frozen=True)

    steps: int
    seconds: float


class Summary(Record):
    """The content of `summary.json`."""

    model: str
    scores: dict[str, Score]
    comparisons: tuple[Comparison, ...] = ()
    trained_on: dict[str, int] = Field(default_factory=dict)
    """The variants that each trained arm had, beside the roots."""
    funnel: Funnel | None
    shortfall: str | None = Field(default=None, exclude_if=lambda text: not text)
    """How far the kept variants fall short of their budget."""
    training: TrainingTotals | None
    ttrl: Totals | None = None
    checker_errors: CheckerErrors | None = Field(default=None, exclude_if=lambda errors: not errors)
    """The exceptions that the checker raised in training and evaluation."""
    contaminated: tuple[str, ...] = ()
    """The test problems that a model has been trained on. They are in no arm's score."""
    copies: dict[str, str] = Field(default_factory=dict, exclude_if=lambda copies: not copies)
    """By the id of each test row that repeats a problem, the id of the first, which alone is scored."""
    departures: tuple[Departure, ...] = Field(default=(), exclude_if=lambda departures: not departures)
    """Where the run departs from the paper's experiment that it `reproduces`."""
    notes: tuple[str, ...]
    """What a reader must know before quoting the scores."""

    def metrics(self) -> dict[str, float]:
        """Return the figures by their names in MLflow, such as `base/accuracy` and `funnel/kept`."""
        figures = {f"{arm}/{name}": x for arm in self.scores for name, x in self.arm_metrics(arm).items()}
        for pair in self.comparisons:
            figures[pair.metric("difference")] = pair.difference
            if pair.p_value is not None:
                figures[pair.metric("p_value")] = pair.p_value
        if self.funnel:
            by_rule = self.funnel.writers.get(RULES, 0)
            figures |= {f"funnel/{status}": count for status, count in self.funnel.statuses.items()}
            figures |= {
                "kept_by/rules": by_rule,
                "kept_by/model": self.funnel.variants - by_rule - self.funnel.writers.get(GIVEN, 0),
            }
        return figures

    def arm_metrics(self, arm: str) -> dict[str, float]:
        figures = self.scores[arm].metrics()
        if arm in self.trained_on:
            figures["variants"] = self.trained_on[arm]
        if self.ttrl and arm in (TTRL, BEST_OF_N):
            figures["search_tokens"] = self.ttrl.tokens if arm == TTRL else self.ttrl.best_of_n_tokens
            if self.ttrl.budget:
                figures["search_budget"] = self.ttrl.budget
        return figures


def summarize(config: Config, folder: RunFolder) -> Summary:
    check_whole(folder)
    variants = read_any_records(folder.screened, Variant)
    counts = funnel(variants) if folder.screened.exists() else None
    training = None
    if history := _current_history(folder, LADDER):
        training = TrainingTotals(steps=len(history.steps), seconds=training_seconds(history.steps))
    problems = scored_problems(folder)
    rows, scores = {}, {}
    for arm in folder.arms():
        if own := attempts_at(problems, read_records(folder.arm(arm), Attempt)):
            samples = attempts_at(problems, read_any_records(folder.samples(arm), Attempt))
            rows[arm], scores[arm] = own, score(own, samples)
    errors = CheckerErrors.total(_checker_errors(folder))

    notes = [errors.note] if errors else []
    if counts:
        notes += _variant_notes(config, counts)
    notes += _arm_notes(config, folder)
    if config.tracking.register_as:
        notes += _registration_notes(scores)
    notes += ttrl_notes(config, folder)

    return Summary(
        model=config.model,
        scores=scores,
        comparisons=tuple(compare_arms(rows, untestable_arms(config, folder))),
        trained_on={
            arm: funnel(read_records(folder.training(arm).variants, Variant)).variants
            for arm in folder.trained_arms()
        },
        funnel=counts,
        shortfall=shortfall(variants, config),
        training=training,
        ttrl=ttrl_totals(folder),
        checker_errors=errors,
        contaminated=tuple(read_contaminated(folder)),
        copies=find_copies(read_records(folder.test, Problem)),
        departures=tuple(departures_of_run(config, folder, counts, training.steps if training else None)),
        notes=tuple(notes),
    )


def score_notes(config: Config, folder: RunFolder) -> list[str]:
    """Return the summary's notes that bear on the scores. That reads none of the variants."""
    errors = CheckerErrors.total(_checker_errors(folder))
    notes = [errors.note] if errors else []
    notes += _arm_notes(config, folder)
    notes += ttrl_notes(config, folder)
    return notes


def public_notes(config: Config, folder: RunFolder) -> list[str]:
    """Return the notes on the models' scores that may be published. They quote no problem and no answer."""
    errors = CheckerErrors.total(_checker_errors(folder))
    notes = [errors.public_note] if errors else []
    return [*notes, *_arm_notes(config, folder)]


def untestable_arms(config: Config, folder: RunFolder) -> dict[str, str]:
    """Return, by arm, the reason why no p-value may be made of its score."""
    reasons = {}
    if _may_be_chosen_on_the_test(config, folder):
        reasons[LADDER] = "the last step was chosen by hand, with a learning curve of these test problems"
    totals = ttrl_totals(folder)
    if not (totals and totals.is_fair):
        reasons |= dict.fromkeys(SEARCHES, "a search failed or is unfinished, or the two had unequal budgets")
    return reasons


def _may_be_chosen_on_the_test(config: Config, folder: RunFolder) -> bool:
    """`ladder finish` can stop at the peak of the test curve, which even a model that learns nothing has."""
    history = _current_history(folder, LADDER)
    if not history or folder.read_state().has_late_test:
        return False
    was_ended_by_hand = history.note is not None and not is_over(history, config)
    return was_ended_by_hand and any(TEST_ACCURACY in step.metrics for step in history.steps)


def read_funnel(folder: RunFolder) -> Funnel | None:
    return funnel(read_records(folder.screened, Variant)) if folder.screened.exists() else None


def read_account(folder: RunFolder) -> Account:
    """It is empty until training has ended."""
    training = folder.training(LADDER)
    history = training.read_history()
    return Account(
        pairs=read_any_records(training.solved, SftExample),
        grown=read_any_records(training.grown, Variant),
        solved_roots=history.solved_roots,
        answered_roots=frozenset(history.answered_roots),
    )


def possible_controls(config: Config, counts: Funnel) -> dict[str, int]:
    """Return the controls that have something to train on, and as many variants as their names say."""
    roots = counts.statuses["kept"] - counts.variants
    sizes = control_sizes(config.controls)
    return {arm: size for arm, size in sizes.items() if size <= counts.variants and roots + size > 0}


def possible_timed_controls(config: Config, counts: Funnel) -> list[str]:
    has_sft = config.train.hindsight or (config.train.solutions and counts.solutions)
    return [arm for arm in timed_controls(config.controls) if has_sft or arm != SFT_ONLY]


def arm_score(folder: RunFolder, arm: str) -> Score | None:
    """There is no score before evaluation, or if every test problem is contaminated."""
    problems = scored_problems(folder)
    rows = attempts_at(problems, read_any_records(folder.arm(arm), Attempt))
    samples = attempts_at(problems, read_any_records(folder.samples(arm), Attempt))
    return score(rows, samples) if rows else None


def _current_history(folder: RunFolder, arm: str) -> History | None:
    paths = folder.training(arm)
    return paths.read_history() if paths.history.exists() and not paths.is_reopened else None


def _checker_errors(folder: RunFolder) -> Iterator[CheckerErrors | None]:
    for training in folder.trainings():
        if history := _current_history(folder, training.arm):
            yield from (step.checker_errors for step in history.steps)
    for arm in folder.arms():
        for path in (folder.arm(arm), folder.samples(arm)):
            yield CheckerErrors.of(row.traceback for row in read_any_records(path, Attempt))


def _arm_notes(config: Config, folder: RunFolder) -> Iterator[str]:
    for arm in folder.control_arms():
        yield from (f"{arm}: {note}" for note in _training_notes(folder, arm))
    yield from _training_notes(folder, LADDER)
    yield from _limit_notes(config, folder)
    yield from _protocol_notes(folder)
    yield from copy_notes(read_records(folder.test, Problem), "data.test")
    yield from copy_notes(read_any_records(folder.validation, Problem), "data.validation")
    if read_contaminated(folder):
        yield _contamination_note(folder)
    if folder.arms() and _may_hide_contamination(config, folder):
        yield UNCHECKED


def _training_notes(folder: RunFolder, arm: str) -> Iterator[str]:
    if history := _current_history(folder, arm):
        yield from filter(None, [history.note, *history.caveats])
        own = _current_history(folder, LADDER)
        if own and arm not in TIMED and len(own.steps) != len(history.steps):
            yield f"It trained for {len(history.steps)} steps, and LADDER for {len(own.steps)}."
        if step := history.model_step:
            accuracy = history.steps[step - 1].metrics[VALIDATION_ACCURACY]
            yield f"The model is that of step {step}, whose {accuracy:.1%} was the best validation score."


def _limit_notes(config: Config, folder: RunFolder) -> Iterator[str]:
    for key, limit in folder.read_state().trained_with.items():
        yield f"Training began with {key}={limit:g}, and the scores are with {get(config, key):g}."


def _protocol_notes(folder: RunFolder) -> Iterator[str]:
    stored = Plan.stored(folder.plan)
    if stored and stored.scored_by:
        yield (
            f"These scores are by the verifier `{stored.scored_by}`. Unless that is the domain's first "
            "protocol, they are outdated, and `ladder evaluate` scores the models again."
        )
    elif protocol := folder.read_state().curves_scored_by:
        yield f"The learning curve and the validation scores of training are by the verifier `{protocol}`."


def _may_hide_contamination(config: Config, folder: RunFolder) -> bool:
    """Format 1 looked neither at what a starting model had seen, nor at a test set that came back."""
    is_unchecked = not folder.seen(BASE).exists()
    return is_unchecked and bool(IN_A_RUN.fullmatch(config.model) or folder.stored_plan().once_held_out)


def _contamination_note(folder: RunFolder) -> str:
    distinct = without_copies(read_records(folder.test, Problem))
    scored = {problem.id for problem in scored_problems(folder)}
    total, seen = len(distinct), [problem.id for problem in distinct if problem.id not in scored]
    shown = ", ".join(map(repr, seen[:MAX_IDS_SHOWN])) + (", ..." if len(seen) > MAX_IDS_SHOWN else "")
    outcome = "so there is no score" if len(seen) == total else "which are left out of every score"
    return f"Training is contaminated with {len(seen)} of the {total} test problems, {outcome}: {shown}."


def _variant_notes(config: Config, counts: Funnel) -> Iterator[str]:
    survivors = counts.variants
    outcome = "" if counts.statuses["kept"] else " No root was kept either, so nothing was trained."
    if note := needs_note(config):
        # With hints, the run has its trees, and lacks nothing unless a learning curve was asked for.
        if HINTS not in counts.writers or config.evaluation.every:
            yield f"{note} Screening kept {survivors} variant(s).{outcome}"
    elif survivors < config.train.problems_per_step:
        yield (
            f"Too few variants survived screening to learn from: {survivors}, where one step takes "
            f"{config.train.problems_per_step}.{outcome} Raise variants.per_root, put examples like your "
            "problems in variants.writer.prompt, or let rules write some (variants.rule_share)."
        )
    if config.controls.sft_only and SFT_ONLY not in possible_timed_controls(config, counts):
        yield f"The arm {SFT_ONLY} is left out: no kept root has a solution that the checker accepts."
    for arm in control_sizes(config.controls):
        if arm not in possible_controls(config, counts):
            roots = counts.statuses["kept"] - survivors
            yield f"The arm {arm} is left out: screening kept {roots} roots and {survivors} variants."


def _registration_notes(scores: Mapping[str, Score]) -> Iterator[str]:
    if BASE in scores and LADDER in scores and scores[LADDER].accuracy <= scores[BASE].accuracy:
        yield (
            "The model to be registered does not beat its base model: "
            f"{scores[LADDER].accuracy:.1%} against {scores[BASE].accuracy:.1%}."
        )
