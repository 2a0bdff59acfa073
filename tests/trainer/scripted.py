"""The training loop on a policy that says what it is told to, so that a training takes milliseconds."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from ladder.curriculum.curriculum import open_curriculum
from ladder.data import Variant
from ladder.sampling.sampler import Completion
from ladder.trainer.checkpoints import read_curriculum, resumed_history
from ladder.trainer.evaluation import HeldOutScores, TargetTries
from ladder.trainer.history import History
from ladder.trainer.policy import Sample
from ladder.trainer.step import TrainingLoop
from ladder.trainer.world import World

CHECKER = """
import os

def check(problem, answer):
    if answer == "kill":
        os.abort()
    while answer == "spin":
        pass
    return answer == "right"
"""
VARIANTS = [Variant(id=f"p{n}", root=f"p{n}", problem=f"p{n}") for n in range(6)]


@dataclass
class ScriptedPolicy:
    """`reply(request, index, steps)` gives a rollout's text, or None for one that is cut off.

    Its weights are the number of steps that it has taken.
    """

    reply: object
    scratch: Path
    planned: int
    steps: int = 0
    grad_norm: float = 1.0
    gap: float = 0.0
    batches: list = field(default_factory=list)

    def sample(self, requests):
        groups = []
        for request in requests:
            texts = [self.reply(request, index, self.steps) for index in range(request.count)]
            completions = [Completion(text or "", truncated=text is None, tokens=2) for text in texts]
            groups.append([Sample(completion, (1,), (2, 3), (-0.5, -0.5)) for completion in completions])
        return groups

    def update(self, batch):
        self.batches.append(batch)
        yield from batch.learning_rates
        self.steps += 1
        return {"grad_norm": self.grad_norm, "sampler_gap": self.gap}

    def save(self):
        (self.scratch / "written").mkdir(parents=True)
        (self.scratch / "written/weights.json").write_text(json.dumps(self.steps))
        (self.scratch / "written/trainer_state.json").write_text(json.dumps({"max_steps": self.planned}))
        (self.scratch / "written/optimizer.pt").touch()
        return self.scratch / "written"


def train(
    config,
    solver,
    reply,
    checkpoints,
    *,
    variants=VARIANTS,
    target=None,
    tokens=math.inf,
    curve=(),
    validation=(),
    grad_norm=1.0,
    gap=0.0,
    **options,
):
    """Run the loop from the newest of the checkpoints, wired as `job.work` does, and return it."""
    resume = checkpoints.newest()
    policy = ScriptedPolicy(reply, checkpoints.scratch, config.train.steps, grad_norm=grad_norm, gap=gap)
    if resume:
        policy.steps = json.loads((resume / "weights.json").read_text())
    evaluation = HeldOutScores(config, policy, solver, curve=curve, validation=validation)
    if target:
        evaluation = TargetTries(config, policy, solver, target, tokens)
        options["is_interrupted"] = lambda: evaluation.is_last
    history = resumed_history(resume, config.train) if resume else History()
    state = read_curriculum(resume)
    with open_curriculum(config, variants, held_out=[], state=state, spread=World().spread) as curriculum:
        loop = TrainingLoop(config, policy, curriculum, solver, evaluation, history, checkpoints, **options)
        for _ in loop.run():
            pass
    return loop
