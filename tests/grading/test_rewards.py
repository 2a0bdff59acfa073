from functools import partial

import pytest
import torch

import ladder
from ladder.errors import LadderError
from ladder.grading.rewards import _warn_of_references
from ladder.sampling.models import load_model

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
def test_a_rounded_official_answer_is_set_aside_and_the_user_is_told_once(caplog):
    _warn_of_references.cache_clear()
    rows = {"completions": ["<answer>1/3</answer>"], "problem": ["integrate(x**2, (x, 0, 1))"]}

    assert (ladder.accuracy_reward(**rows, answer=["1/3"]), caplog.text) == ([1], "")
    assert [ladder.accuracy_reward(**rows, answer=[poor]) for poor in ("0.333", "N/A")] == [[1], [1]]
    assert caplog.text.count("rounded, unreadable or wrong") == 1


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
def test_a_box_earns_the_accuracy_reward_alone_unless_boxes_are_refused():
    completions, problems = [r"$\boxed{x^2}$", r"$\boxed{x^2} + C$", r"$\boxed{x^2} + x$"], ["2*x"] * 3
    assert ladder.accuracy_reward(completions, problems) == [1, 1, 0]
    assert ladder.accuracy_reward(completions, problems, accept_boxed=False) == [0, 0, 0]
    assert ladder.format_reward(completions) == [0, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["domain", "seed", "protocol", "max_completion_length", "accept_boxed"])
def test_a_column_that_may_hide_a_bound_setting_is_refused_outside_a_trainer(name):
    given = {"completions": [RIGHT], "problem": ["2*x"], "completion_ids": [[0]], name: ["calculus"]}
    with pytest.raises(LadderError, match=f"column {name!r}.* Rename"):
        ladder.accuracy_reward(**given)


def test_reasoning_that_comes_as_a_part_of_a_message_is_no_answer():
    draft = {"type": "thinking", "thinking": [{"type": "text", "text": RIGHT}]}
    contents = [[draft], [{"type": "reasoning", "text": RIGHT}], [draft, {"type": "text", "text": RIGHT}]]
    assert ladder.format_reward([[{"role": "assistant", "content": parts}] for parts in contents]) == [
        0,
        0,
        1,
    ]


@pytest.fixture
def stock_trainer(tiny_model, tmp_path):
    """Trains for a step on a right and a wrong answer. Returns the mean accuracy and format rewards."""
    from datasets import Dataset
    from transformers import AutoTokenizer
    from trl import GRPOConfig, GRPOTrainer

    def train(
        reply, *, template=None, special=(), ends=True, columns=(), domain=None, unverifiable=0, **settings
    ):
        tokenizer = AutoTokenizer.from_pretrained(tiny_model)
        tokenizer.add_special_tokens({"extra_special_tokens": list(special)})
        tokenizer.chat_template = template
        model = load_model(str(tiny_model), torch.float32)
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        # The random model is steered to write the reply, from the newline that ends each prompt.
        script = tokenizer.encode(f"\n{reply}") + [tokenizer.eos_token_id] * ends
        bias = [[script[:end], 100.0] for end in range(2, len(script) + 1)]
        prompt = [{"role": "user", "content": "Integrate."}] if template else "Integrate.\n"
        rows = [{"prompt": prompt, "problem": f, **dict(columns)} for f in ("2*x", "3*x")]
        arguments = GRPOConfig(
            tmp_path,
            max_steps=1,
            num_generations=2,
            per_device_train_batch_size=4,
            max_completion_length=len(script) - 1,
            generation_kwargs={"sequence_bias": bias},
            logging_steps=1,
            use_cpu=True,
            bf16=False,
            report_to="none",
            save_strategy="no",
            **settings,
        )
        rewards = [ladder.accuracy_reward, ladder.format_reward]
        if domain:
            rewards = [partial(reward, domain=domain) for reward in rewards]
        trainer = GRPOTrainer(
            model, rewards, arguments, train_dataset=Dataset.from_list(rows), processing_class=tokenizer
        )
        trainer.train()
        logged = train.logged = trainer.state.log_history[0]
        assert logged["verifier/unverifiable"] == unverifiable
        assert logged["completions/clipped_ratio"] == (not ends)
        return logged["rewards/accuracy_reward/mean"], logged["rewards/format_reward/mean"]

    return train


@pytest.mark.slow
def test_a_stock_trainer_pays_both_rewards_whatever_its_other_columns(stock_trainer):
    assert stock_trainer(RIGHT, columns={"domain": "calculus", "seed": 7}) == (0.5, 1)


@pytest.mark.slow
def test_the_end_token_is_no_part_of_the_reply_that_a_domain_is_shown(stock_trainer, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import ladder\nclass Mine(ladder.Domain):\n"
        "    def verify(self, problem, answer): return answer == problem[0]\n"
        "    def extract_answer(self, reply): return reply.removeprefix('#')\n"
    )
    assert stock_trainer("#3", domain=f"{tmp_path}/mine.py:Mine") == (0.5, 1)


@pytest.mark.slow
def test_a_stock_trainer_pays_nothing_for_a_reply_that_it_cut_off(stock_trainer):
    assert stock_trainer(f"{RIGHT} But", ends=False) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "settings", "rewards"),
    [
        pytest.param(f"Is it {RIGHT}? Hm", {"ends": False}, (0, 0), id="cut-off draft"),
        pytest.param(f"Is it {RIGHT}?", {}, (0, 0), id="abandoned draft"),
        pytest.param(f"Yes.</think>{RIGHT}", {}, (0.5, 1), id="finished"),
        pytest.param(f"Yes.</think>{RIGHT}", {"special": ["</think>"]}, (0.5, 1), id="special mark"),
        pytest.param(
            RIGHT, {"chat_template_kwargs": {"enable_thinking": False}}, (0.5, 1), id="not thinking"
        ),
    ],
)
def test_a_stock_trainer_whose_template_opens_the_reasoning_pays_for_no_draft(
    stock_trainer, thinking_template, reply, settings, rewards
):
    assert stock_trainer(reply, template=thinking_template, **settings) == rewards


@pytest.mark.slow
def test_a_stock_trainer_pays_for_no_draft_between_marks_that_it_strips(stock_trainer):
    assert stock_trainer(f"[THINK]{RIGHT}[/THINK]No idea.", special=["[THINK]", "[/THINK]"]) == (0, 0)


@pytest.mark.slow
def test_neither_reward_scores_a_completion_that_was_never_graded(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os\ndef check(problem, answer): return answer == 'a' or os.abort()"
    )
    rows = {"completions": ["<answer>a</answer>", "<answer>b</answer>", "a"], "problem": ["p"] * 3}

    assert ladder.accuracy_reward(**rows, domain=f"{tmp_path}/mine.py:check") == [1, None, 0]
    assert ladder.format_reward(**rows) == [1, None, 0]
    assert ladder.format_reward(list(rows["completions"])) == [1, 1, 0]


@pytest.mark.slow
def test_a_stock_trainer_leaves_out_what_was_never_graded(stock_trainer, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os\ndef check(problem, answer): return problem == '2*x' or os.abort()"
    )
    stock_trainer(RIGHT, domain=f"{tmp_path}/mine.py:check", unverifiable=0.5)
    assert (stock_trainer.logged["reward"], stock_trainer.logged["reward_std"]) == (2, 0)


@pytest.mark.slow
def test_a_column_named_domain_leaves_the_bound_domain_and_reaches_its_checker(stock_trainer, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import ladder\nclass Mine(ladder.Domain):\n"
        "    def verify(self, problem, answer, domain): return answer == problem[0] and domain == 'algebra'\n"
        "    def extract_answer(self, reply): return reply.removeprefix('#')\n"
    )
    assert stock_trainer("#3", domain=f"{tmp_path}/mine.py:Mine", columns={"domain": "algebra"}) == (0.5, 1)
