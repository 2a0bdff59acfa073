import pytest
import torch

from ladder.curriculum.records import Solved
from ladder.errors import LadderError
from ladder.sampling.models import load_model, load_tokenizer
from ladder.trainer.freezing import freeze
from ladder.trainer.replay import Example, deal, example

PAIR = Solved(problem="-", answer="-cos(x)", source="relabelled", root="a", variant="a", step=1)


@pytest.mark.slow
@pytest.mark.parametrize("prompt", ["integrate(sin(x), x) =", "integrate(sin(x), x)\n"])
def test_a_bare_answer_has_the_tokens_that_it_would_have_after_its_prompt(real_model, prompt):
    tokenizer = load_tokenizer(real_model)

    made = example(PAIR, tuple(tokenizer.encode(prompt)), tokenizer)

    line = f"{prompt}{' ' * prompt.endswith('=')}-cos(x)\n"
    assert list(made.prompt + made.completion) == tokenizer.encode(line)


def test_an_attempt_with_reasoning_is_replayed_token_for_token():
    assert example(PAIR.model_copy(update={"completion": (4, 5)}), (1,), None) == Example((1,), (4, 5))


def test_the_ranks_get_each_example_once_and_their_mean_loss_is_the_mean_over_tokens():
    examples = [Example((n,), (0,) * n) for n in range(1, 8)]

    ranks = [deal(examples, updates=2, rank=rank, ranks=3, weight=1) for rank in range(3)]

    assert sorted(e.prompt[0] for parts in ranks for part in parts for e in part.examples) == list(
        range(1, 8)
    )
    for parts in zip(*ranks, strict=True):
        assert sum(p.share * len(e.completion) for p in parts for e in p.examples) / 3 == pytest.approx(1)


def test_freezing_leaves_only_the_upper_layers_to_train(tiny_model):
    model = load_model(str(tiny_model), torch.float32)

    freeze(model, 1)

    assert {name[:14] for name, p in model.named_parameters() if p.requires_grad} == {"model.layers.1"}
    with pytest.raises(LadderError, match="leaves none of the model's 2"):
        freeze(model, 2)
