"""What each part of the preset `calculus` adds, in whole runs of equal time that each leave one out.

    python -m benchmarks.parts roots.jsonl tuning.jsonl

An arm's rate falls over its time, and it is scored once, at the end. As a few problems more or less are
noise, it also reports the loss on the official answers, where the file has them. Training never sees those.
Give it problems for tuning, never a test set. The whole includes growth, which the preset leaves off.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.process.output import configure_output

configure_output()

import torch  # noqa: E402

from ladder.config import load_config  # noqa: E402
from ladder.curriculum.curriculum import CurriculumState, open_curriculum  # noqa: E402
from ladder.data import Problem, Variant  # noqa: E402
from ladder.grading.solver import Solver  # noqa: E402
from ladder.results.arms import ENDLESS  # noqa: E402
from ladder.runs.layout import RunFolder  # noqa: E402
from ladder.runs.stages import run_stages  # noqa: E402
from ladder.sampling.local import LocalSampler  # noqa: E402
from ladder.storage.files import read_records  # noqa: E402
from ladder.trainer.evaluation import HeldOutScores  # noqa: E402
from ladder.trainer.grpo import GRPOPolicy  # noqa: E402
from ladder.trainer.packing import score_pack  # noqa: E402
from ladder.trainer.step import TrainingLoop  # noqa: E402
from ladder.trainer.world import World  # noqa: E402

GRPO_ALONE = ["train.hindsight=null", "train.growth=null"]
ARMS = {
    "whole": [],
    "no-combining": ["train.hindsight.combine=0"],
    "sft_only": ["train.grpo=false"],
    "no-growth": ["train.growth=null"],
    "uniform": ["train.curriculum=uniform"],
    **{f"grpo-{rate}": [*GRPO_ALONE, f"train.learning_rate={rate}"] for rate in ("1e-5", "3e-5", "1e-4")},
}


@torch.no_grad()
def answer_loss(policy, solver, problems):
    """Return the mean loss of a token of the official answers."""
    scores = []
    for problem in problems:
        prompt, answer = policy.codec.demonstration(solver.request(problem.problem), problem.answer)
        scores += score_pack(policy.model, [prompt + answer], [len(answer)], policy.model.device, 1.0)
    return -torch.cat(scores).mean().item()


def run_arm(config, folder, seconds):
    """Return the cells of the arm's row."""
    variants = [variant for variant in read_records(folder.screened, Variant) if variant.status == "kept"]
    tuning = read_records(folder.test, Problem)
    held_out = [problem.without_answer() for problem in tuning]
    with (
        Solver(config) as solver,
        TemporaryDirectory() as scratch,
        open_curriculum(
            config, variants, held_out=held_out, state=CurriculumState(), spread=World().spread
        ) as curriculum,
    ):
        policy = GRPOPolicy(config, Path(scratch))
        evaluation = HeldOutScores(config, policy, solver)
        loop = TrainingLoop(config, policy, curriculum, solver, evaluation, time_budget=seconds)
        policy.fit(loop.run())

        sampler = LocalSampler(policy.model.eval(), policy.processing_class, batch_size=len(tuning))
        solved = sum(attempt.is_correct for [attempt] in solver.attempt(sampler, tuning))
        answered = [problem for problem in tuning if problem.answer]
        loss = f"{answer_loss(policy, solver, answered):.3f}" if answered else ""
    steps = loop.history.steps
    return [len(steps), round(steps[-1].metrics.get("pairs/known", 0)), f"{solved} of {len(tuning)}", loss]


def compare(options, scratch):
    data = [f"data.train={options.roots}", f"data.test={options.tuning}"]
    endless = [f"train.steps={ENDLESS}", f"train.patience={ENDLESS}"]
    print("| Arm | Seed | Steps | Pairs | Solved | Loss |\n|---|---|---|---|---|---|")
    for seed in options.seeds:
        settings = [*data, *endless, f"seed={seed}", "train.gpus=0", "train.growth={}", *options.set]
        folder = RunFolder(scratch / f"seed-{seed}")
        run_stages(load_config("calculus", settings), folder, ["generate"])
        for arm in options.arms:
            config = load_config("calculus", [*settings, *ARMS[arm]])
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                cells = process.submit(run_arm, config, folder, 60 * options.minutes).result()
            print("|", " | ".join(map(str, [arm, seed, *cells])), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("roots")
    parser.add_argument("tuning", help="the problems to score")
    parser.add_argument("--minutes", type=float, default=5, help="of training, for each arm")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for every arm")
    with TemporaryDirectory() as folder:
        compare(parser.parse_args(), Path(folder))
