"""MLflow's model registry, and the rule by which its alias `champion` moves."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ladder.results.steps import STEP_SECONDS, Step
from ladder.results.tracker import Tracker
from ladder.storage.fetch import REGISTRY
from ladder.storage.mlflow_store import connected
from ladder.storage.retry import retrying

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion

CHAMPION = "champion"
ACCURACY, TEST_SET, WEIGHTS, NOTE = "accuracy", "test_set", "weights", "note"


@dataclass(frozen=True)
class Entry:
    """A model's score, and all that must be equal for another score to compare with it."""

    accuracy: float
    test_digest: str
    protocol: str
    base_accuracy: float | None = None
    is_validation: bool = False

    @property
    def test_set(self) -> str:
        return f"{self.test_digest}/{self.protocol}"

    @property
    def tag(self) -> str:
        """A version keeps its score on each test set that it has been through.

        Unity Catalog allows none of `.,-=/:` in the key.
        """
        return re.sub(r"\W", "_", f"{ACCURACY}_{self.test_set}")

    @property
    def dotted_tag(self) -> str:
        """The key under which an older version has that score."""
        return f"{ACCURACY}." + re.sub(r"[^\w-]", ".", self.test_set)

    @property
    def beats_base(self) -> bool:
        return self.base_accuracy is not None and self.accuracy > self.base_accuracy

    @property
    def note(self) -> str | None:
        if self.base_accuracy is None or self.beats_base:
            return None
        scores = f"{self.accuracy:.1%} against {self.base_accuracy:.1%}"
        return f"It does not beat its base model{' in validation' * self.is_validation}: {scores}."


@dataclass(frozen=True)
class Registration:
    uri: str
    is_champion: bool
    outcome: str


@dataclass(frozen=True)
class Registry:
    """The versions of one registered model, as seen from one run. Every method is safe to repeat."""

    tracker: Tracker
    name: str

    @retrying
    def find(self, weights: str, steps: Sequence[Step] = ()) -> dict[str, str]:
        """Return where each version with that digest of its weights is kept, by its number.

        An older version has no digest, and is recognised by the timings of its training's `steps`.
        """
        with connected(self.tracker.home) as client:
            found = {}
            for version in self._versions(client):
                if WEIGHTS not in version.tags and _was_trained_in(client, version, steps):
                    client.set_model_version_tag(self.name, version.version, WEIGHTS, weights)
                elif version.tags.get(WEIGHTS) != weights:
                    continue
                found[str(version.version)] = str(version.source)
            return found

    @retrying
    def add(self, source: str, entries: Sequence[Entry], weights: str) -> str:
        """The `entries` are as for `contest`, and the last is that of the test set."""
        from mlflow.exceptions import MlflowException

        for number, known in self.find(weights).items():
            if known == source:  # the server's answer to an earlier try was lost
                return number
        with connected(self.tracker.home) as client:
            try:
                client.create_registered_model(self.name)
            except MlflowException as error:
                if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
                    raise
            test, run = entries[-1], self.tracker.run_id
            tags = {ACCURACY: repr(test.accuracy), TEST_SET: test.test_set, WEIGHTS: weights}
            version = client.create_model_version(self.name, source, run, tags, description=entries[0].note)
            return str(version.version)

    @retrying
    def contest(
        self,
        number: str,
        entries: Sequence[Entry],
        *,
        must_beat_base: bool = True,
        may_win: bool = True,
        outranks: Collection[str] = (),
    ) -> Registration:
        """Record the scores, and move the alias to this version if it earns that.

        The first of the `entries` decides, or against a champion the first whose set both have been through.
        `outranks` has the digests of the weights that a sweep has chosen this model over.
        """
        with connected(self.tracker.home) as client:
            self._record(client, number, entries)
            holder = client.get_registered_model(self.name).aliases.get(CHAMPION)
            if str(holder) == number:
                wins, outcome = True, "It is the champion."
            elif not may_win:
                wins, outcome = False, "Only the best run of its sweep can become the champion."
            elif must_beat_base and not entries[0].beats_base:
                wins, outcome = False, "It is not made champion."
            elif holder is None:
                wins, outcome = True, "It is the champion."
            else:
                wins, outcome = _challenge(client.get_model_version(self.name, holder), entries, outranks)
            if wins:
                client.set_registered_model_alias(self.name, CHAMPION, number)
        outcome = f"{entries[0].note or ''} {outcome}".strip()
        return Registration(f"{REGISTRY}{self.name}/{number}", wins, outcome)

    def _record(self, client: "MlflowClient", number: str, entries: Sequence[Entry]) -> None:
        """The plain `accuracy` and the note stay those of the test set that the version came with."""
        known = client.get_model_version(self.name, number).tags
        tags = {entry.tag: repr(entry.accuracy) for entry in entries}
        if known.get(TEST_SET) == entries[-1].test_set:
            tags[ACCURACY] = repr(entries[-1].accuracy)
            if entries[0].note:
                tags[NOTE] = entries[0].note
            elif NOTE in known:
                client.delete_model_version_tag(self.name, number, NOTE)
        for key, value in tags.items() - known.items():
            client.set_model_version_tag(self.name, number, key, value)

    def _versions(self, client: "MlflowClient") -> Iterator["ModelVersion"]:
        """Yield each version with its tags, which Unity Catalog leaves out of a search's results."""
        from mlflow.entities.model_registry.model_version_search import ModelVersionSearch
        from mlflow.exceptions import MlflowException

        # The name is safe in a query, as the config allows no quote in it.
        query = f"name = '{self.name}'"
        try:
            page = client.search_model_versions(query)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":  # the model has yet to be registered
                return
            raise
        found = list(page)
        while page.token:
            page = client.search_model_versions(query, page_token=page.token)
            found += page
        for version in found:
            has_tags = not isinstance(version, ModelVersionSearch)
            yield version if has_tags else client.get_model_version(self.name, version.version)


def _challenge(
    champion: "ModelVersion", entries: Sequence[Entry], outranks: Collection[str]
) -> tuple[bool, str]:
    """Return whether the challenger wins, and why."""
    # A sweep goes by the mean of the seeds, so the champion's own score may be higher, by luck.
    if champion.tags.get(WEIGHTS) in outranks:
        return True, f"It is the new champion, as its sweep has chosen it over version {champion.version}."
    if NOTE in champion.tags and entries[0].beats_base:
        return True, f"It is the new champion, as version {champion.version} did not beat its own base."
    for entry in entries:
        best = _score(champion.tags, entry)
        if best is not None:
            wins = entry.accuracy > best
            scores = f"{entry.accuracy:.1%} against {best:.1%} for version {champion.version}"
            return wins, f"It {'is the new' if wins else 'does not beat the'} champion: {scores}."
    return False, (
        f"Version {champion.version} stays champion: the two were never scored on the same problems. "
        "`ladder evaluate RUN --set data.test=FILE` scores this run on the champion's, and compares them."
    )


def _score(tags: Mapping[str, str], entry: Entry) -> float | None:
    """Return a version's accuracy on the entry's test set."""
    is_own_set = tags.get(TEST_SET) == entry.test_set
    text = tags.get(ACCURACY) if is_own_set else tags.get(entry.tag, tags.get(entry.dotted_tag))
    return None if text is None else float(text)


def _was_trained_in(client: "MlflowClient", version: "ModelVersion", steps: Sequence[Step]) -> bool:
    """Steps that were done again after a kill have other timings in MLflow, so one equal timing is enough."""
    if not (steps and version.run_id):
        return False
    logged = {point.step: point.value for point in client.get_metric_history(version.run_id, STEP_SECONDS)}
    has_equal_timing = any(logged.get(step.step) == step.metrics[STEP_SECONDS] for step in steps)
    return len(logged) == len(steps) and has_equal_timing
