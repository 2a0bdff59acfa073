"""The problems and answers that training has, and all else that its sources remember between steps."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from ladder.curriculum.findings import Findings, SftExample
from ladder.curriculum.forms import Forms, without_form
from ladder.curriculum.gate import Candidate, Gate
from ladder.curriculum.likeness import Likeness, LikenessSampler
from ladder.curriculum.proposals import Proposal
from ladder.curriculum.replay_buffer import ReplayBuffer
from ladder.data import Hint, Variant


class Forest:
    """Every node of every tree, and a replay buffer of verified answers. Only the gate adds to either.

    Each form of a problem is a node of its own. Answers are keyed by the identity of the fingerprint, which
    all the forms share, as they share the answer.
    """

    def __init__(
        self, gate: Gate, variants: Sequence[Variant], findings: Findings, *, with_reasoning: bool
    ) -> None:
        self._gate = gate
        self.grown = list(findings.grown)
        self.nodes = {node.id: node for node in (*variants, *self.grown)}
        self.hints: dict[str, list[Hint]] = defaultdict(list)
        for node in self.nodes.values():
            if node.hint:
                self.hints[node.root].append(node.hint)

        # Screening may have dropped every root.
        roots = [variant for variant in variants if variant.depth == 0] or variants
        self.likeness = Likeness([root.problem for root in roots])
        self.buffer = ReplayBuffer(self.likeness, findings.pairs, with_reasoning=with_reasoning)
        # `Findings` says what each of these is.
        self.written = dict.fromkeys(findings.written)
        self.tries = LikenessSampler(self.likeness, findings.tries, repeat_weight=1.5)
        self.parents = LikenessSampler(self.likeness, findings.parents)
        self.explored = LikenessSampler(self.likeness, findings.explored, repeat_weight=2)

    @cached_property
    def _identities(self) -> dict[str, str]:
        """By id, of the nodes without a hint. Training that only adds hints never needs them."""
        nodes = [node for node in self.nodes.values() if node.hint is None]
        rulings = self._gate.inspect([Candidate(node.problem, columns=node.columns) for node in nodes])
        return {node.id: it.identity for node, it in zip(nodes, rulings, strict=True) if it.status == "kept"}

    @cached_property
    def _forms(self) -> Forms:
        return Forms(self._identities.values())

    @cached_property
    def by_identity(self) -> dict[str, Variant]:
        """The first node of each problem, by its key in the buffer."""
        first: dict[str, Variant] = {}
        for name, identity in self._identities.items():
            first.setdefault(without_form(identity), self.nodes[name])
        return first

    def admit_variants(self, proposals: Sequence[Proposal]) -> list[Variant]:
        """Add the proposed variants that pass the gate, and return them with their ids."""
        first_new = len(self.grown)
        # One at a time, so that what one proposal has no room for is no duplicate in the next.
        for proposal in proposals:
            if not proposal.variants:
                continue
            candidates = [
                Candidate(draft.problem, columns=draft.columns, has_hint=draft.hint is not None)
                for draft in proposal.variants
            ]
            known = () if all(draft.hint for draft in proposal.variants) else self._forms
            own = zip(proposal.variants, self._gate.admit(candidates, known=known), strict=True)
            kept = [(draft, ruling) for draft, ruling in own if ruling.status == "kept"]
            for draft, ruling in kept[: proposal.limit]:
                name = f"{draft.root}#g{len(self.grown) + 1}"
                node = draft.model_copy(update={"id": name, "problem": ruling.problem, "status": "kept"})
                if node.hint:
                    self.hints[node.root].append(node.hint)
                else:
                    self.by_identity.setdefault(without_form(ruling.identity), node)
                    self._identities[name] = ruling.identity
                    self._forms.add(ruling.identity)
                self.nodes[name] = node
                self.grown.append(node)
        return self.grown[first_new:]

    def admit_answers(self, proposals: Sequence[Proposal]) -> dict[str, SftExample]:
        """Put the proposed answers that pass the gate in the buffer. Return those to problems new to it."""
        drafts = [draft for proposal in proposals for draft in proposal.answers]
        if not drafts:
            return {}
        candidates = [Candidate(d.problem, answer=d.answer, columns=d.columns) for d in drafts]
        new = {}
        for draft, ruling in zip(drafts, self._gate.admit(candidates), strict=True):
            if ruling.status == "kept":
                example = draft.model_copy(update={"problem": ruling.problem})
                key = without_form(ruling.identity)
                if key not in self.buffer.examples:
                    new[key] = example
                self.buffer.add(key, example)
        return new

    def are_right(self, nodes: Sequence[Variant], answers: Sequence[str]) -> list[bool]:
        """Whether the checker accepts each answer to its node. An empty one is not asked about."""
        pairs = zip(nodes, answers, strict=True)
        candidates = [Candidate(node.problem, columns=node.columns, answer=it) for node, it in pairs if it]
        rulings = iter(self._gate.admit(candidates) if candidates else ())
        return [bool(answer) and next(rulings).status == "kept" for answer in answers]

    def answered_roots(self) -> tuple[str, ...]:
        """Return the ids of the roots that have a verified answer."""
        if not self.buffer.examples:
            return ()
        return tuple(
            name
            for name, identity in self._identities.items()
            if self.nodes[name].depth == 0 and without_form(identity) in self.buffer.examples
        )

    def unanswered_roots(self) -> list[Variant]:
        answered = set(self.answered_roots())
        return [node for node in self.nodes.values() if node.depth == 0 and node.id not in answered]

    def findings(self) -> Findings:
        return Findings(
            pairs=self.buffer.examples,
            grown=tuple(self.grown),
            written=tuple(self.written),
            tries=self.tries.counts,
            parents=self.parents.counts,
            explored=self.explored.counts,
        )
