"""Times a stock GRPOTrainer and ladder's trainer on the demo. The last line printed is JSON.

    python -m benchmarks.training                    # stock against ladder
    python -m benchmarks.training --curriculum       # live against uniform draws, over three seeds

Every arm runs alone, in a process of its own, on the same model, variants, batch, adapter, loss, schedule,
verifier and cores. The clock starts once the model is loaded, and stops while the test set is evaluated.
"""

import argparse
import json
import math
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from ladder.process.output import configure_output

configure_output()

import torch  # noqa: E402
from datasets import Dataset  # noqa: E402
from transformers import TrainerCallback  # noqa: E402

from benchmarks.stock import stock_trainer  # noqa: E402
from ladder.config import load_config  # noqa: E402
from ladder.curriculum.curriculum import CurriculumState, open_curriculum  # noqa: E402
from ladder.data import Problem, Variant  # noqa: E402
from ladder.grading.solver import Solver  # noqa: E402
from ladder.runs.layout import RunFolder  # noqa: E402
from ladder.runs.stages import run_stages  # noqa: E402
from ladder.sampling.codec import Codec  # noqa: E402
from ladder.sampling.local import LocalSampler  # noqa: E402
from ladder.sampling.models import load_tokenizer  # noqa: E402
from ladder.storage.files import read_records  # noqa: E402
from ladder.trainer.adapter import merged_adapter  # noqa: E402
from ladder.trainer.evaluation import HeldOutScores  # noqa: E402
from ladder.trainer.grpo import GRPOPolicy  # noqa: E402
from ladder.trainer.loading import load_policy  # noqa: E402
from ladder.trainer.step import TrainingLoop  # noqa: E402
from ladder.trainer.world import World  # noqa: E402

TARGET = 0.7


@dataclass
class Result:
    seconds: list[float] = field(default_factory=list)
    """Of each step."""
    flat_groups: list[float] = field(default_factory=list)
    """The share of each step's groups whose rewards were all equal."""
    accuracy: dict[int, float] = field(default_factory=dict)
    """On the test set, by step."""
    peak_gib: float = 0.0

    def steps_to_target(self):
        return next((step for step, accuracy in self.accuracy.items() if accuracy >= TARGET), None)

    def seconds_to_target(self):
        """All of its time, for an arm that never got there."""
        return sum(self.seconds[: self.steps_to_target()])


class Stopwatch:
    """Times each step, and scores the model. It ends at `last_step`, or else at the target or the cutoff."""

    def __init__(self, name, score, *, steps, every, last_step=None, cutoff=math.inf):
        self.name, self.score, self.steps, self.every = name, score, steps, every
        self.last_step, self.cutoff = last_step, cutoff
        self.result, self.is_over = Result(), False
        self.since = time.perf_counter()

    def note_step(self, flat_groups):
        result = self.result
        result.seconds.append(time.perf_counter() - self.since)
        result.flat_groups.append(flat_groups)
        step, spent = len(result.seconds), sum(result.seconds)
        if step % self.every == 0 or spent >= self.cutoff or step == self.steps:
            result.accuracy[step] = self.score()
            print(f"{self.name}: step {step}, {spent:.0f} s, {result.accuracy[step]:.0%}", flush=True)
        self.is_over = spent >= self.cutoff or step == (self.last_step or result.steps_to_target())
        self.since = time.perf_counter()


def stock_arm(config, variants, solver, scratch):
    """Return TRL as a careful user would set it up for this job on a CPU, and a function that trains it."""
    train, style = config.train, config.prompt.style
    model = load_policy(config)
    codec = Codec(model, load_tokenizer(config.model))
    model.generation_config.eos_token_id = sorted(codec.stop_tokens(style))

    def reward(problem, completion_ids, **_):
        groups = solver.grade(
            [Problem(id="", problem=text) for text in problem],
            [[codec.completion(tokens, style)] for tokens in completion_ids],
        )
        return [solver.reward(attempt) for [attempt] in groups]

    rows = [{"prompt": solver.request(v.problem).prompt, "problem": v.problem} for v in variants]
    trainer = stock_trainer(
        config,
        scratch,
        # Accumulating small batches is quicker on a CPU than one large one, and takes far less memory.
        rows_per_pass=train.group_size,
        model=model,
        reward_funcs=reward,
        train_dataset=Dataset.from_list(rows),
    )

    def fit(stopwatch):
        class Watch(TrainerCallback):
            def on_log(self, args, state, control, logs, **_):
                if "loss" in logs:
                    stopwatch.note_step(logs["frac_reward_zero_std"])
                    control.should_training_stop |= stopwatch.is_over

        trainer.add_callback(Watch())
        trainer.train()

    return trainer, fit


def ladder_arm(config, variants, solver, scratch):
    policy = GRPOPolicy(config, Path(scratch))

    def fit(stopwatch):
        with open_curriculum(
            config, variants, held_out=[], state=CurriculumState(), spread=World().spread
        ) as curriculum:
            loop = TrainingLoop(
                config,
                policy,
                curriculum,
                solver,
                HeldOutScores(config, policy, solver),
                report=lambda steps: stopwatch.note_step(steps[-1].metrics["share/no_gradient_groups"]),
                is_interrupted=lambda: stopwatch.is_over,
            )
            policy.fit(loop.run())

    return policy, fit


def run_arm(name, config, folder, **stopping):
    variants = [variant for variant in read_records(folder.screened, Variant) if variant.status == "kept"]
    test = read_records(folder.test, Problem)
    with Solver(config) as solver, TemporaryDirectory() as scratch:
        trainer, fit = (stock_arm if name == "stock" else ladder_arm)(config, variants, solver, scratch)
        sampler = LocalSampler(trainer.model, trainer.processing_class, batch_size=len(test))

        def score():
            with merged_adapter(trainer.model.eval()):
                return fmean(attempt.is_correct for [attempt] in solver.attempt(sampler, test))

        stopwatch = Stopwatch(name, score, steps=config.train.steps, **stopping)
        fit(stopwatch)
    stopwatch.result.peak_gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return stopwatch.result


def measure(name, options, seed, *overrides, **stopping):
    settings = [*options.set, f"seed={seed}", "train.gpus=0"]
    folder = RunFolder(options.out / f"seed-{seed}")
    run_stages(load_config("demo", settings), folder, ["generate"])
    config = load_config("demo", [*settings, *overrides])
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        return process.submit(run_arm, name, config, folder, **stopping).result()


def against_stock(options):
    seed, every = options.seeds[0], options.every
    ours = measure("ladder", options, seed, every=every)
    stock = measure("stock", options, seed, every=every, cutoff=options.cutoff * ours.seconds_to_target())
    steps = min(len(ours.seconds), len(stock.seconds))
    arms = {
        name: {
            "seconds_per_step": round(fmean(arm.seconds[:steps]), 2),
            "steps_to_target": arm.steps_to_target(),
            "seconds": round(arm.seconds_to_target()),
            "last_accuracy": [*arm.accuracy.values()][-1],
            "peak_gib": round(arm.peak_gib, 2),
        }
        for name, arm in {"stock": stock, "ladder": ours}.items()
    }
    ratio = stock.seconds_to_target() / ours.seconds_to_target()
    return {
        "step_speedup": round(sum(stock.seconds[:steps]) / sum(ours.seconds[:steps]), 2),
        "time_to_target_speedup": round(ratio, 2) if ours.steps_to_target() else None,
        "is_lower_bound": stock.steps_to_target() is None,
        "steps_compared": steps,
        "threads": torch.get_num_threads(),
        **arms,
    }


def curricula(options):
    """Both curricula end near the demo's ceiling, so they are compared early."""
    last = options.steps
    figures = {}
    for seed in options.seeds:
        for kind in ("live", "uniform"):
            arm = measure(kind, options, seed, f"train.curriculum={kind}", every=last, last_step=last)
            figures[f"{kind}, seed {seed}"] = {
                "accuracy": arm.accuracy[last],
                "seconds": round(sum(arm.seconds)),
                "no_gradient_groups": round(fmean(arm.flat_groups), 2),
            }
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--curriculum", action="store_true", help="compare live with uniform draws")
    parser.add_argument("--steps", type=int, default=12, help="the step at which the curricula are compared")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[0, 1, 2], help="stock runs on the first alone"
    )
    parser.add_argument("--every", type=int, default=3, help="the steps between evaluations against stock")
    parser.add_argument(
        "--cutoff", type=float, default=10, help="stop stock at this many times ladder's time"
    )
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/benchmark"), help="where the variants are kept"
    )
    options = parser.parse_args()
    print(json.dumps(curricula(options) if options.curriculum else against_stock(options)))
