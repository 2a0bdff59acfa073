import pytest

from ladder.config.grid import checked_grid, combinations, read_grid, split_sweep
from ladder.errors import LadderError


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("train.steps=1, 2", [1, 2]),
        ("controls.variants=[10,20],[]", [[10, 20], []]),
        ("train.lora=null,{rank: 4, alpha: 8}", [None, {"rank": 4, "alpha": 8}]),
        ("variants.personas=['a, b', 'c]'],null", [["a, b", "c]"], None]),
        (
            "prompt.system=\"Be brief, please\",Don't guess,null,'null',''",
            ["Be brief, please", "Don't guess", None, "null", ""],
        ),
        ("prompt.solve={problem} =,Q: {problem} # f(a, b)", ["{problem} =", "Q: {problem} # f(a, b)"]),
    ],
)
def test_values_are_split_at_commas_outside_quotes_and_brackets(text, values):
    assert read_grid([text]) == {text.partition("=")[0]: values}
    assert split_sweep(f" seed=1,2  {text} train.kl=0") == ["seed=1,2", text, "train.kl=0"]


def test_seeds_change_fastest_wherever_they_are_given():
    runs = [{"train.steps": steps, "seed": seed} for steps in (1, 2) for seed in (3, 4)]

    assert combinations(read_grid(["train.steps=1,2"], "3,4")) == runs
    assert combinations(read_grid(["seed=3,4", "train.steps=1,2"])) == runs


@pytest.mark.parametrize(
    ("texts", "seeds", "cause"),
    [
        (["train.steps"], None, "takes KEY=A,B"),
        (["train.steps=1,"], None, "a value is empty"),
        (["controls.variants=[1,2"], None, "has no partner"),
        (["train.steps=1", "train.steps=2"], None, "swept twice"),
        (["seed=1"], "2", "given twice"),
        (["tracking.experiment=a,b"], None, "cannot be swept"),
        (["domain_options.api_key=abcdefghijkl,b"], None, "looks like a secret"),
        (["train.steps=1,2,3,4,5,6,7,8,9,10,11"], "0,1,2,3,4,5,6,7,8,9", "110 runs.*at most 100"),
    ],
)
def test_a_mistake_in_the_grid_is_named(texts, seeds, cause):
    with pytest.raises(LadderError, match=cause):
        read_grid(texts, seeds)


@pytest.mark.parametrize("values", ["cosine", 3, []])
def test_in_python_a_keys_values_are_a_list(values):
    with pytest.raises(LadderError, match="list of one or more values"):
        checked_grid({"train.schedule": values})
