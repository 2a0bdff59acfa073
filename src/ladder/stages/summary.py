"""Sums up whatever results a run's folder holds."""

from pydantic import BaseModel, ConfigDict

from ladder.config import Config
from ladder.evaluation.scores import Graded, Score, score
from ladder.problems import RULES, Variant
from ladder.stages.folder import RunFolder
from ladder.storage import Record, read_record, read_records
from ladder.training.history import History
from ladder.variants.funnel import Funnel, funnel

ARMS = ("base", "ladder")


class Training(BaseModel):
    model_config = ConfigDict(frozen=True)

    steps: int
    seconds: float


class Summary(Record):
    """The content of `summary.json`."""

    model: str
    scores: dict[str, Score]
    funnel: Funnel | None
    training: Training | None
    notes: tuple[str, ...]
    """What a reader must know before quoting the scores."""

    def metrics(self) -> dict[str, float]:
        """Return the figures by their names in MLflow, such as `base/accuracy` and `funnel/kept`."""
        figures = {
            f"{arm}/{name}": value for arm, arm_score in self.scores.items() for name, value in arm_score
        }
        if self.funnel:
            by_rule = self.funnel.writers.get(RULES, 0)
            figures |= {f"funnel/{status}": count for status, count in self.funnel.statuses.items()}
            figures |= {
                "kept_by/rules": by_rule,
                "kept_by/model": sum(self.funnel.writers.values()) - by_rule,
            }
        return figures


def summarize(config: Config, folder: RunFolder) -> Summary:
    counts = funnel(read_records(folder.screened, Variant)) if folder.screened.exists() else None
    history = read_record(folder.history, History) if folder.history.exists() else None
    notes = [counts and shortage(config, counts), history and history.note]
    return Summary(
        model=config.model,
        scores={
            arm: score(read_records(folder.arm(arm), Graded)) for arm in ARMS if folder.arm(arm).exists()
        },
        funnel=counts,
        training=history
        and Training(
            steps=len(history.steps), seconds=sum(step.metrics["seconds/step"] for step in history.steps)
        ),
        notes=tuple(note for note in notes if note),
    )


def shortage(config: Config, counts: Funnel) -> str | None:
    """Say so if screening left less than one batch of variants."""
    survivors = sum(counts.writers.values())
    if survivors >= config.train.problems_per_step:
        return None
    outcome = "" if counts.statuses["kept"] else " No root was kept either, so nothing was trained."
    return (
        f"Too few variants survived screening to learn from: {survivors}, where one step takes "
        f"{config.train.problems_per_step}.{outcome} Raise variants.per_root, put examples like your "
        "problems in variants.writer.prompt, or let rules write some (variants.rule_share)."
    )
