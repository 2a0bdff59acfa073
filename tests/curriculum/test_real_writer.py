import json
import re
from itertools import combinations, product

import pytest
import sympy
import yaml
from mlflow import MlflowClient

from ladder.builtin.integration.notation import read_problem
from ladder.builtin.integration.symbolic import to_sympy
from ladder.data import Variant
from ladder.storage.files import read_records

X = sympy.Symbol("x", real=True)


class Function:
    """An integrand as SymPy sees it, with no use of the fingerprint."""

    def __init__(self, problem):
        integral = to_sympy(read_problem(problem))
        (variable, *self.bounds), *_ = integral.limits
        self.problem, self.formula = problem, integral.function.subs(variable, X)
        # SymPy collects and cancels as it reads, so the form is told by the names and numbers as written.
        self.parts = sorted(re.findall(r"\w+", re.sub(rf"\b{variable}\b", "x", problem)))
        self.values = [complex(self.formula.evalf(subs={X: point})) for point in (0.37, 0.81)]

    def factor_over(self, other):
        """The constant that this is of the other, or None. Two values spare SymPy the hopeless pairs."""
        (a, b), (c, d) = self.values, other.values
        if abs(a * d - b * c) > 1e-9 * abs(a * d):
            return None
        ratio = sympy.simplify(self.formula / other.formula)
        return None if ratio.free_symbols else ratio

    def repeats(self, other):
        return self.bounds == other.bounds and self.factor_over(other) == 1

    def is_spelling_of(self, other):
        return (self.bounds, self.parts) == (other.bounds, other.parts) and self.repeats(other)


@pytest.mark.slow
def test_sympy_finds_no_duplicate_or_leak_among_a_real_models_kept_variants(
    shared, real_model, ladder_cli, tmp_path
):
    lines = (shared / "integrals" / "textbook.jsonl").read_text().splitlines()
    roots, test = lines[::48][:10], lines[1::2]
    (tmp_path / "roots.jsonl").write_text("\n".join(roots))
    (tmp_path / "test.jsonl").write_text("\n".join(test))
    settings = {
        "model": real_model,
        "data": {"train": str(tmp_path / "roots.jsonl"), "test": str(tmp_path / "test.jsonl")},
        "prompt": {"style": "completion"},
        "variants": {"per_root": 20, "depth": 2, "per_prompt": 5, "writer": {"max_new_tokens": 32}},
    }
    settings["variants"]["top_ups"] = 0
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
    done = ladder_cli("generate", tmp_path / "config.yaml", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr

    rows = read_records(tmp_path / "run" / "screened.jsonl", Variant)
    kept, duplicates, leaks = (
        [Function(row.problem) for row in rows if row.status == status]
        for status in ("kept", "duplicate", "leak")
    )
    held_out = [Function(json.loads(line)["problem"]) for line in test]
    assert len(kept) > 2 * len(roots)
    assert [(a.problem, b.problem) for a, b in combinations(kept, 2) if a.is_spelling_of(b)] == []
    assert [(a.problem, b.problem) for a, b in product(kept, held_out) if a.factor_over(b)] == []
    # The same check does find fault with what screening dropped.
    assert any(a.repeats(b) for a, b in product(duplicates, kept))
    assert any(a.factor_over(b) for a, b in product(leaks, held_out))

    counts = json.loads((tmp_path / "run" / "summary.json").read_text())["funnel"]["statuses"]
    assert (counts["kept"], sum(counts.values())) == (len(kept), len(rows))
    client = MlflowClient(f"sqlite:///{tmp_path / 'mlflow.db'}")
    [run] = client.search_runs([client.get_experiment_by_name("ladder").experiment_id])
    assert {status: run.data.metrics[f"funnel/{status}"] for status in counts} == counts
