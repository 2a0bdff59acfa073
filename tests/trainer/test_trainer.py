"""Holds the packed trainer to TRL's own gradient, and TRL's loss to the paper's formula."""

import random
from unittest.mock import Mock

import pytest
import torch
from datasets import Dataset
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from ladder.config import load_config
from ladder.sampling.models import load_model, load_tokenizer
from ladder.trainer import trainer as packed
from ladder.trainer.arguments import grpo_arguments, lora_arguments
from ladder.trainer.loading import load_reference
from ladder.trainer.packing import Pack
from ladder.trainer.replay import Example, deal
from ladder.trainer.trainer import PackedTrainer

pytestmark = pytest.mark.slow

GROUP = 4
# The second group has no advantages.
REWARDS = [1.0, 0.0, 0.05, 1.0, 0.05, 0.05, 0.05, 0.05, 0.0, 0.0, 1.05, 0.0]


def batch():
    """Prompts that share an opening, and attempts that repeat, share a start, or are cut off."""
    draw = random.Random(0)
    prompts = [[5, 6, 7, *draw.choices(range(1, 200), k=length)] for length in (1, 4, 2)]
    completions = []
    for _ in prompts:
        stem = draw.choices(range(1, 200), k=3)
        completions += [[*stem, 0], [*stem, 0], [*stem, 9, 9, 9, 9, 9], [draw.randrange(1, 200), 0]]
    return [prompt for prompt in prompts for _ in range(GROUP)], completions


class Recorder(TrainerCallback):
    def __init__(self):
        self.gradients, self.weights, self.logs = [], [], []

    def on_pre_optimizer_step(self, args, state, control, model, **_):
        trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.gradients.append(torch.cat([p.grad.flatten() for p in trained.values()]))
        self.weights.append({name: p.detach().clone() for name, p in trained.items()})

    def on_log(self, args, state, control, logs, **_):
        self.logs.append(logs)


def record(kind, model_folder, scratch, rewards=REWARDS, options=None, **train):
    settings = {"steps": 2, "problems_per_step": 3, "group_size": GROUP, "learning_rate": 3e-3, **train}
    config = load_config(
        {
            "model": str(model_folder),
            "data": {"train": "-", "test": "-"},
            "prompt": {"max_new_tokens": 8},
            "train": settings,
        }
    )
    arguments = grpo_arguments(config, gpu=False, scratch=scratch, max_length=32)
    arguments.max_grad_norm = 0
    # Adam turns rounding noise in a tiny gradient into a whole step, after which two trainers part.
    arguments.optim = "sgd"
    arguments.learning_rate *= 100
    prompts, completions = batch()
    recorder = Recorder()
    kind(
        model=load_model(config.model, torch.float32),
        processing_class=load_tokenizer(config.model),
        args=arguments,
        train_dataset=Dataset.from_dict({"prompt": [""] * 3}),
        rollout_func=lambda *_: {"prompt_ids": prompts, "completion_ids": completions, "logprobs": None},
        reward_funcs=lambda **_: rewards,
        peft_config=lora_arguments(config.train),
        callbacks=[recorder],
        **({"tokens_per_pass": config.train.tokens_per_pass} if kind is PackedTrainer else {}),
        **options or {},
    ).train()
    return recorder


def assert_same_direction_and_size(found, expected):
    assert expected.norm() > 1e-3
    assert (found - expected).norm() < 1e-3 * expected.norm()


@pytest.fixture
def scored(monkeypatch):
    """How many rows each pass had, and whether it kept a graph."""
    passes, score_pack = [], packed.score_pack

    def spy(model, sequences, *others):
        passes.append((len(sequences), torch.is_grad_enabled()))
        return score_pack(model, sequences, *others)

    monkeypatch.setattr(packed, "score_pack", spy)
    return passes


@pytest.mark.parametrize(
    "train",
    [
        pytest.param({"kl": 0}, id="skipped groups in one tree"),
        pytest.param({"kl": 0, "tokens_per_pass": 16}, id="several packs"),
        pytest.param({"kl": 0, "tokens_per_pass": 1}, id="one sequence a pack"),
        pytest.param({"kl": 0.5, "tokens_per_pass": 16}, id="KL against a copy"),
        pytest.param({"kl": 0.5, "lora": {"rank": 2}}, id="KL with the adapter off"),
        pytest.param({"kl": 0, "updates_per_step": 3, "clip": 0.01}, id="clipped mini-batches"),
        pytest.param({"kl": 0, "loss": "dapo", "tokens_per_pass": 16, "updates_per_step": 2}, id="dapo"),
        pytest.param(
            {"kl": 0, "loss": "dr_grpo", "tokens_per_pass": 16, "scale_advantages": False}, id="dr_grpo"
        ),
        pytest.param({"kl": 0, "loss": "cispo", "tokens_per_pass": 16, "clip_high": 5}, id="cispo"),
        pytest.param({"kl": 0, "temperature": 0.7, "activation_checkpointing": True}, id="recomputed"),
    ],
)
def test_each_shortcut_gives_the_gradient_of_the_stock_trainer(tiny_model, tmp_path, train):
    ours = record(PackedTrainer, tiny_model, tmp_path, **train)
    stock = record(GRPOTrainer, tiny_model, tmp_path, **train)

    assert len(ours.gradients) == len(stock.gradients) == 2 * train.get("updates_per_step", 1)
    assert_same_direction_and_size(torch.cat(ours.gradients), torch.cat(stock.gradients))
    for name in ("loss", *packed.MEANS_OVER_TOKENS):
        assert ours.logs[1].get(name, -1) == pytest.approx(stock.logs[1].get(name, -1), rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("recomputed", [False, True])
def test_packs_without_a_mask_give_the_stock_gradient(tiny_model, tmp_path, monkeypatch, recomputed):
    settings = {"kl": 0.5, "updates_per_step": 2, "activation_checkpointing": recomputed}
    stock = record(GRPOTrainer, tiny_model, tmp_path, **settings)
    monkeypatch.setattr(Pack, "takes_mask", False)

    ours = record(PackedTrainer, tiny_model, tmp_path, **settings)

    assert_same_direction_and_size(torch.cat(ours.gradients), torch.cat(stock.gradients))


def paper_loss(policy, sampler, start, rows, *, clip, kl):
    """GRPO's objective, one sequence at a time, with nothing of TRL or of ladder."""
    prompts, completions = batch()
    groups = torch.tensor(REWARDS).view(-1, GROUP)
    advantages = ((groups - groups.mean(1, keepdim=True)) / (groups.std(1, keepdim=True) + 1e-4)).flatten()
    losses = []
    for row in rows:
        prompt, completion = prompts[row], completions[row]
        new, old, reference = (
            model(torch.tensor([prompt + completion]))
            .logits[0, len(prompt) - 1 : -1]
            .log_softmax(-1)[range(len(completion)), completion]
            for model in (policy, sampler, start)
        )
        ratio = (new - old.detach()).exp()
        gain = torch.minimum(ratio * advantages[row], ratio.clamp(1 - clip, 1 + clip) * advantages[row])
        divergence = (reference.detach() - new).exp() - (reference.detach() - new) - 1
        losses.append((kl * divergence - gain).mean())
    return torch.stack(losses).mean()


def test_the_default_loss_is_the_papers(tiny_model, tmp_path, monkeypatch):
    # Mini-batches in order, so that the test knows which rows are in each.
    monkeypatch.setattr("trl.trainer.grpo_trainer.shuffle_sequence_dict", lambda rows: rows)
    seen = record(PackedTrainer, tiny_model, tmp_path, kl=0.3, updates_per_step=2)
    start, sampler, policy = (load_model(str(tiny_model), torch.float32) for _ in range(3))
    sampler.load_state_dict(seen.weights[2])
    policy.load_state_dict(seen.weights[3])

    loss = paper_loss(policy, sampler, start, range(6, 12), clip=0.2, kl=0.3)
    first_half = paper_loss(sampler, sampler, start, range(6), clip=0.2, kl=0.3)
    unclipped = paper_loss(policy, sampler, start, range(6, 12), clip=0.99, kl=0.3)
    loss.backward()

    assert unclipped.item() != pytest.approx(loss.item(), rel=1e-3), "the case must exercise the clip"
    assert seen.logs[1]["loss"] == pytest.approx((first_half + loss).item() / 2, rel=1e-3)
    assert_same_direction_and_size(
        seen.gradients[3], torch.cat([p.grad.flatten() for p in policy.parameters()])
    )


@pytest.mark.parametrize("tokens_per_pass", [4096, 12, 1], ids=["one pack", "several packs", "no trees"])
def test_replayed_pairs_add_their_mean_loss_to_grpos_in_the_same_update(
    tiny_model, tmp_path, monkeypatch, tokens_per_pass
):
    spy = Mock(wraps=packed.score_pack)
    monkeypatch.setattr(packed, "score_pack", spy)
    examples = [
        Example((5, 6, 7, 8), (20, 21, 0)),
        Example((5, 6), (30, 0)),
        Example((5, 6), (30, 31, 32, 0)),
    ]
    [replay] = deal(examples, updates=1, rank=0, ranks=1, weight=3)
    settings = {"kl": 0, "steps": 1, "temperature": 0.8, "tokens_per_pass": tokens_per_pass}
    both = record(PackedTrainer, tiny_model, tmp_path, options={"replay": lambda _: replay}, **settings)
    stock = record(GRPOTrainer, tiny_model, tmp_path, **settings)

    model = load_model(str(tiny_model), torch.float32)
    logits = [
        model(torch.tensor([e.prompt + e.completion])).logits[0, len(e.prompt) - 1 : -1] for e in examples
    ]
    targets = torch.tensor([token for example in examples for token in example.completion])
    loss = torch.nn.functional.cross_entropy(torch.cat(logits) / 0.8, targets)
    loss.backward()

    supervised = torch.cat([p.grad.flatten() for p in model.parameters()])
    assert_same_direction_and_size(both.gradients[0] - 3 * supervised, stock.gradients[0])
    assert both.logs[0]["loss/supervised"] == pytest.approx(loss.item(), rel=1e-4)
    assert any(Pack(call.args[1]).branches for call in spy.call_args_list) == (tokens_per_pass > 1)


def test_fixed_weights_get_no_gradient_after_the_adapter_was_off_for_the_reference(tiny_model, tmp_path):
    def with_fixed_weights(**options):
        trainer = PackedTrainer(**options, tokens_per_pass=4096)
        trainer.fixed = [weight for name, weight in trainer.model.named_parameters() if "lora_A" in name]
        return trainer

    seen = record(with_fixed_weights, tiny_model, tmp_path, kl=0.5, lora={"rank": 2})

    assert {name.split(".")[-3] for trained in seen.weights for name in trained} == {"lora_B"}


def test_a_step_with_no_row_to_learn_from_has_no_gradient_at_any_temperature(
    tiny_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(PackedTrainer, "idle_rows", range(3 * GROUP))
    settings = {"kl": 0.5, "steps": 1, "temperature": 0.001}

    seen = record(PackedTrainer, tiny_model, tmp_path, [1.0] * 12, {"kl_on_equal_groups": False}, **settings)

    assert not seen.gradients[0].any()


@pytest.mark.parametrize(
    ("train", "rows"),
    [({"kl": 0}, [8]), ({"kl": 0.5}, [8, 12]), ({"kl": 0.5, "lora": {"rank": 2}}, [8, 12])],
    ids=["no KL", "a reference", "the adapter off"],
)
def test_rows_without_an_advantage_need_no_old_probabilities(
    tiny_model, tmp_path, monkeypatch, scored, train, rows
):
    settings = {"updates_per_step": 3, "clip": 0.01, "learning_rate": 5e-4, **train}
    stock = record(GRPOTrainer, tiny_model, tmp_path, **settings)
    monkeypatch.setattr(PackedTrainer, "idle_rows", range(GROUP, 2 * GROUP))

    ours = record(PackedTrainer, tiny_model, tmp_path, **settings)

    assert_same_direction_and_size(torch.cat(ours.gradients), torch.cat(stock.gradients))
    assert [count for count, has_graph in scored if not has_graph] == 2 * rows


def test_equal_groups_can_be_left_out_of_the_kl_term_and_then_take_no_pass(
    tiny_model, tmp_path, monkeypatch, scored
):
    monkeypatch.setattr(PackedTrainer, "idle_rows", range(GROUP, 2 * GROUP))
    seen = record(PackedTrainer, tiny_model, tmp_path, options={"kl_on_equal_groups": False}, kl=0.5)
    start, policy = (load_model(str(tiny_model), torch.float32) for _ in range(2))
    policy.load_state_dict(seen.weights[1])

    mixed = [*range(GROUP), *range(2 * GROUP, 3 * GROUP)]
    (paper_loss(policy, policy, start, mixed, clip=0.2, kl=0.5) * 2 / 3).backward()

    assert_same_direction_and_size(
        seen.gradients[1], torch.cat([p.grad.flatten() for p in policy.parameters()])
    )
    assert [count for count, _ in scored] == [8] * 4
    assert seen.logs[1]["kl"] > 0


def test_the_defaults_are_the_papers_settings(tmp_path):
    config = load_config({"model": "-", "data": {"train": "-", "test": "-"}})
    arguments = grpo_arguments(config, gpu=False, scratch=tmp_path, max_length=32)

    assert (arguments.loss_type, arguments.beta, arguments.scale_rewards) == ("grpo", 0.001, "group")
    assert lora_arguments(config.train) is None


@pytest.mark.parametrize(("rewards", "rows"), [(REWARDS, 8), ([1.0] * 12, 1)])
def test_groups_with_equal_rewards_are_not_computed(tiny_model, tmp_path, scored, rewards, rows):
    seen = record(PackedTrainer, tiny_model, tmp_path, rewards=rewards, kl=0, steps=1)

    assert scored == [(rows, True)]
    assert bool(seen.gradients[0].any()) == (rows > 1)


def test_the_reference_is_held_in_bfloat16_where_the_policy_computes_in_it(tiny_model, tmp_path):
    arguments = GRPOConfig(tmp_path, use_cpu=True, bf16=True)

    reference = load_reference(str(tiny_model), arguments)

    assert {(p.dtype, p.requires_grad) for p in reference.parameters()} == {(torch.bfloat16, False)}
