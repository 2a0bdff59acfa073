"""Whatever a user does to a run, and wherever that is killed, no model is lost and no score is tainted."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from random import Random

import pytest
import yaml

import ladder
from tests.fixtures.run_files import outputs
from tests.fixtures.startup.stand_in import KINDS

pytestmark = pytest.mark.slow

COMMANDS = 14
SEEDS = [int(seed) for seed in os.environ.get("TEST_COMMAND_SEEDS", "0").split()]
# The variants of the roots are 1, 2 and 3.
TEST_SETS = {"a": ["3", "40"], "b": ["2", "41"], "c": ["1", "2", "3"]}
USERS_FILES = ["notes.txt", "progress/plot.txt"]
ADDED_LATER = ["evaluation/by-hand.txt", "checkpoints/best/weights.txt", "weights/mine/config.json"]


class User:
    """Gives commands for one run, each in a new process, and remembers what they are owed."""

    def __init__(self, program, config, home, s3):
        self.program, self.config, self.home, self.s3 = program, config, home, s3
        self.run = f"{s3.uri}/run" if s3 else str(home / "run")
        self.models, self.files, self.steps, self.branches = {}, [], 2, 0
        self.current = {}
        """By run, its model after the last command that wrote to it."""
        self.kills = {"forked": 0, "real": 0}

    def add_files(self, names):
        for name in names:
            if self.s3:
                self.s3.put(f"run/{name}", b"mine")
            else:
                Path(self.run, name).parent.mkdir(parents=True, exist_ok=True)
                Path(self.run, name).write_bytes(b"mine")
        self.files += names

    def choose(self, random):
        """Return a command's arguments."""
        run, test = self.run, f"--set=data.test={self.home}/{random.choice(list(TEST_SETS))}.txt"
        rate = f"--set=train.learning_rate={random.choice([0.01, 0.02, 0.03])}"
        self.steps += random.random() < 0.3
        self.branches += 1
        more, branch = f"--set=train.steps={self.steps}", f"{run}-{self.branches}"
        return random.choice(
            [
                ["run", run],
                ["run", run, more],
                ["run", run, more, test, "--set=controls.roots_only=true"],
                ["run", run, rate],
                ["run", run, rate, "--redo"],
                ["run", run, f"--set=seed={random.randrange(3)}", test, "--redo"],
                ["run", run, "--set=train.lora=null", "--set=train.learning_rate=0.001", "--redo"],
                ["run", run, "--set=train.lora={target_modules: [qproj]}", "--redo"],
                ["run", self.config, "--out", run, "--from", f"{run}-0", rate],
                ["run", run, "--from", run, "--out", branch, test],
                ["run", self.config, f"--set=model={run}", "--out", branch, test],
                ["finish", run, "--redo", *random.choice([[], [f"--step={self.steps - 1}"]])],
                ["evaluate", run, test],
                ["evaluate", run, f"--set=verifier.seconds={random.choice([20, 30])}", "--redo"],
                ["evaluate", run, rate, "--redo"],
                ["generate", run, "--set=variants.depth=1", "--redo"],
                ["report", run],
                ["clean", run],
            ]
        )

    def give(self, arguments, *, die_at=None, is_real=False):
        """Nothing of an earlier command is left on this machine but the run's own folder."""
        scratch, before = self.home / "scratch", self.current.get(self.run)
        scratch.mkdir(exist_ok=True)
        for leftover in filter(Path.is_dir, scratch.iterdir()):
            shutil.rmtree(leftover)
        out = arguments[arguments.index("--out") + 1] if "--out" in arguments else self.run
        env = os.environ | {"TMPDIR": str(scratch), "XDG_CACHE_HOME": str(scratch / "cache")}
        env |= {"DIE_AT": str(die_at), "DIE_IN": out} if die_at else {}
        env |= {KINDS: ""} if is_real else {}
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            cwd=self.home,
            env=env,
        )
        print(f"$ ladder {' '.join(map(str, arguments))}  # {die_at=}\n{done.stdout}{done.stderr}")

        assert done.returncode in (0, 1, -signal.SIGKILL)
        assert "Traceback" not in done.stderr
        self.kills["real" if is_real else "forked"] += done.returncode == -signal.SIGKILL
        if arguments[0] == "clean":
            listed = done.stdout.split()
            self.models = {place: model for place, model in self.models.items() if place not in listed}
        self.check(out, has_ended=done.returncode == 0 and arguments[0] in ("run", "finish"))
        if out != self.run:
            self.load(self.run)
        if before and (arguments[0] not in ("run", "finish") or done.returncode == 1 or out != self.run):
            assert self.current[self.run] == before
        return done.returncode

    def read(self, place):
        return self.s3.get(place.removeprefix(f"{self.s3.uri}/")) if self.s3 else Path(place).read_bytes()

    def exists(self, place):
        return place.removeprefix(f"{self.s3.uri}/") in self.s3.names() if self.s3 else Path(place).exists()

    def load(self, run):
        loaded = ladder.load(run) if self.exists(f"{run}/plan/settings.json") else None
        self.current[run] = loaded and loaded.model
        return loaded

    def check(self, run, *, has_ended):
        loaded, model = self.load(run), self.current[run]
        if model:
            if model not in self.models:
                self.models[model] = outputs(model)
            self.check_scores(run, loaded)
        if has_ended:
            assert outputs(self.plain_copy(f"{run}/model")) == self.models[model]
        for place, expected in self.models.items():
            assert outputs(place) == expected, place
        for name in self.files:
            assert self.read(f"{self.run}/{name}") == b"mine"

    def plain_copy(self, place):
        """As another tool would find it, which knows nothing of `model.json`."""
        if not self.s3:
            return place
        copy, start = self.home / "copy", place.removeprefix(f"{self.s3.uri}/") + "/"
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        for name in self.s3.names():
            if name.startswith(start):
                (copy / name.removeprefix(start)).write_bytes(self.s3.get(name))
        return copy

    def check_scores(self, run, loaded):
        if "ladder" in loaded.summary.scores:
            scored = [row for row in loaded.attempts["ladder"] if row.id not in loaded.summary.contaminated]
            assert loaded.summary.scores["ladder"].problems == len(scored)
            assert not {row.problem for row in scored} & self.drawn(run)

    def drawn(self, run):
        """The problems that the run's own steps took, by the curriculum's count."""
        tallies = json.loads(self.read(f"{run}/training.json"))["tallies"]
        rows = map(json.loads, self.read(f"{run}/screened.jsonl").splitlines())
        return {row["problem"] for row in rows if row["id"] in tallies}


@pytest.fixture(params=["on disk", "in S3"])
def user(request, ladder_command, digits_config, tmp_path, monkeypatch):
    domain = Path(__file__).parents[1] / "fixtures" / "mortal"
    monkeypatch.syspath_prepend(domain)
    monkeypatch.setenv("PYTHONPATH", str(domain), prepend=":")
    for name, problems in TEST_SETS.items():
        (tmp_path / f"{name}.txt").write_text("\n".join(problems))
    settings = yaml.safe_load(digits_config.read_text()) | {"domain": "mortal", "ttrl": {}}
    settings["data"]["test"] = str(tmp_path / "a.txt")
    settings["train"] |= {"checkpoint_every": 1, "problems_per_step": 2, "group_size": 4}
    digits_config.write_text(yaml.safe_dump(settings))
    s3 = request.getfixturevalue("s3") if request.param == "in S3" else None
    return User(ladder_command, digits_config, tmp_path, s3)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_sequence_of_commands_and_kills_loses_a_model_or_a_file_or_taints_a_score(user, seed):
    random = Random(f"{seed} {bool(user.s3)}")
    user.add_files(USERS_FILES)
    assert user.give(["generate", user.config, "--out", f"{user.run}-0"]) == 0
    user.give(["run", user.config, "--out", user.run], die_at=random.randint(1, 40))
    assert user.give(["run", user.config, "--out", user.run]) == 0
    user.add_files(ADDED_LATER)
    redo = ["run", user.run, "--set=train.kl=0", "--redo"]
    user.give(redo, die_at=random.randint(1, 40), is_real=True)

    for _ in range(COMMANDS):
        arguments = user.choose(random)
        is_killed = random.random() < 0.5
        code = user.give(arguments, die_at=round(100 ** random.random()) if is_killed else None)
        if code == -signal.SIGKILL and random.random() < 0.5:
            user.give(arguments)

    assert user.give(["run", user.config, "--out", user.run, "--redo"]) == 0
    (user.home / "all.txt").write_text("1\n2\n3\n30\n31\n42\n")
    assert user.give(["evaluate", user.run, f"--set=data.test={user.home}/all.txt"]) == 0
    assert all(user.kills.values())
