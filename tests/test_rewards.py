import pytest

import ladder
from ladder.errors import LadderError

RIGHT = "<answer>x^2 + C</answer>"


@pytest.mark.slow
def test_only_a_verified_final_answer_is_paid():
    completions = [
        RIGHT,
        [{"role": "assistant", "content": RIGHT}],
        [{"role": "assistant", "content": [{"type": "text", "text": RIGHT}]}],
        "<answer>x^3</answer>",
        "x^2 + C",
        f"<answer>x</answer> or {RIGHT}",
        [{"role": "assistant", "content": None, "reasoning_content": RIGHT}],
    ]
    assert ladder.accuracy_reward(completions, problem=["2*x"] * 7) == [1, 1, 1, 0, 0, 0, 0]
    assert ladder.format_reward(completions) == [1, 1, 1, 1, 0, 0, 0]


@pytest.mark.slow
def test_the_answer_column_decides_what_quadrature_cannot_and_the_rest_is_logged():
    problems, logged = ["integrate(floor(x), (x, 0, 10**6))"] * 2, {}
    completions = ["<answer>500000*999999</answer>"] * 2
    rewards = ladder.accuracy_reward(
        completions, problems, [499_999_500_000, None], log_metric=logged.__setitem__
    )
    assert (rewards, logged) == ([1, 0], {"verifier/unverifiable": 0.5})


@pytest.mark.slow
def test_a_completion_that_fills_the_length_limit_earns_nothing():
    lengths = {"completion_ids": [[0] * 7, [0] * 8], "max_completion_length": 8}
    assert ladder.accuracy_reward([RIGHT] * 2, ["2*x"] * 2, **lengths) == [1, 0]
    assert ladder.format_reward([RIGHT] * 2, **lengths) == [1, 0]


def test_a_tag_inside_reasoning_that_the_prompt_began_is_no_answer():
    completions = [f"Perhaps {RIGHT}, but", f"Yes.</think>{RIGHT}"]
    assert ladder.format_reward(completions, prompts=["Integrate 2*x.<think>\n"] * 2) == [0, 1]


def test_a_dataset_without_problems_is_told_what_to_add():
    with pytest.raises(LadderError, match="column named 'problem'"):
        ladder.accuracy_reward(prompts=["2*x"], completions=[RIGHT])


@pytest.mark.slow
def test_a_stock_trainer_pays_both_rewards(tiny_model, tmp_path):
    from datasets import Dataset
    from transformers import AutoTokenizer
    from trl import GRPOConfig, GRPOTrainer

    # The random model is steered to write one answer, which is right for one of the two problems.
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    script = [*tokenizer.encode("#<answer>x^2</answer>"), tokenizer.eos_token_id]
    bias = [[script[:end], 100.0] for end in range(2, len(script) + 1)]
    dataset = Dataset.from_list([{"prompt": f"Integrate {f}: #", "problem": f} for f in ("2*x", "3*x")])
    settings = GRPOConfig(
        tmp_path,
        max_steps=1,
        num_generations=2,
        per_device_train_batch_size=4,
        max_completion_length=30,
        generation_kwargs={"sequence_bias": bias},
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        report_to="none",
        save_strategy="no",
    )
    rewards = [ladder.accuracy_reward, ladder.format_reward]
    trainer = GRPOTrainer(str(tiny_model), reward_funcs=rewards, args=settings, train_dataset=dataset)
    trainer.train()

    logged = trainer.state.log_history[0]
    assert logged["rewards/accuracy_reward/mean"] == 0.5
    assert logged["rewards/format_reward/mean"] == 1
    assert logged["verifier/unverifiable"] == 0
