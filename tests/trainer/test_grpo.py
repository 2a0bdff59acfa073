"""Holds ladder's policy to the gradient of TRL's own trainer, and its loss to the paper's formula."""

import random

import pytest
import torch
from transformers import TrainerCallback
from trl import GRPOConfig

from benchmarks.stock import fit_on_script, flat_gradient, scripted_stock_trainer
from ladder.config import load_config
from ladder.grading.solver import Solver
from ladder.sampling.codec import Codec
from ladder.sampling.models import load_model, load_tokenizer
from ladder.sampling.sampler import Request
from ladder.trainer import grpo
from ladder.trainer.grpo import GRPOPolicy
from ladder.trainer.loading import load_reference
from ladder.trainer.packing import Pack
from ladder.trainer.policy import Demonstration
from ladder.trainer.sampler_gap import ROLLOUTS_A_RANK
from tests.trainer.two_ranks import in_turn

pytestmark = pytest.mark.slow

GROUP = 4
# The second group has no advantages.
REWARDS = [1.0, 0.0, 0.05, 1.0, 0.05, 0.05, 0.05, 0.05, 0.0, 0.0, 1.05, 0.0]


def batch():
    """Prompts that share an opening, and rollouts that repeat, share a start, or are cut off."""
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
        self.gradients.append(flat_gradient(model))
        self.weights.append(
            {name: p.detach().clone() for name, p in model.named_parameters() if p.requires_grad}
        )


@pytest.fixture
def record(tiny_model, tmp_path, monkeypatch):
    """Train on the batch with `ladder` or with `stock` TRL, and return what its optimizer saw."""

    def train(kind, rewards=REWARDS, masks=None, examples=(), logprobs=None, **train):
        settings = {"steps": 2, "problems_per_step": 3, "group_size": GROUP, "gpus": 0}
        settings |= {"learning_rate": 0.3, "max_grad_norm": 0, **train}
        config = load_config({"model": str(tiny_model), "prompt": {"max_new_tokens": 8}, "train": settings})
        script, seen = (*batch(), rewards, masks), Recorder()
        trainer = (
            GRPOPolicy(config, tmp_path)
            if kind == "ladder"
            else scripted_stock_trainer(config, tmp_path, *script)
        )
        # Adam turns rounding noise in a tiny gradient into a whole step, after which two trainers part.
        trainer.args.optim = "sgd"
        trainer.add_callback(seen)
        if kind == "ladder":
            seen.logs = fit_on_script(trainer, *script, examples=examples, logprobs=logprobs)
        else:
            if logprobs:
                as_if_from_vllm(trainer, logprobs)
            monkeypatch.setattr(*in_turn(config.train.updates_per_step))
            trainer.train()
            seen.logs = trainer.state.log_history
        return seen

    return train


def as_if_from_vllm(trainer, logprobs):
    """Have stock TRL take these as vLLM's log-probabilities, with its own cap, and no engine."""
    sample, compute_loss = trainer.rollout_func, trainer.compute_loss
    trainer.rollout_func = lambda *arguments: sample(*arguments) | {"logprobs": logprobs}
    trainer.vllm_importance_sampling_mode = "token_truncate"

    def with_vllm(*arguments, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(trainer, "use_vllm", True)
            return compute_loss(*arguments, **options)

    trainer.compute_loss = with_vllm


def assert_same_direction_and_size(found, expected):
    assert expected.norm() > 1e-3
    assert (found - expected).norm() < 1e-3 * expected.norm()


@pytest.fixture
def scored(monkeypatch):
    """The sequences of each pass, and whether it kept a graph."""
    passes, score_pack = [], grpo.score_pack

    def spy(model, sequences, *others):
        passes.append((sequences, torch.is_grad_enabled()))
        return score_pack(model, sequences, *others)

    monkeypatch.setattr(grpo, "score_pack", spy)
    return passes


UNGRADED = [1.0, None, 0.05, 1.0, 0.05, None, 0.05, 0.05, None, 0.0, 1.05, None]
# The first token of every other rollout is left out of the loss.
MASKS = [[row % 2, *[1] * (len(tokens) - 1)] for row, tokens in enumerate(batch()[1])]


@pytest.mark.parametrize(
    "train",
    [
        pytest.param({"kl": 0}, id="skipped groups in one tree"),
        pytest.param({"kl": 0, "tokens_per_pass": 16}, id="several packs"),
        pytest.param({"kl": 0, "tokens_per_pass": 1}, id="one sequence a pack"),
        pytest.param({"kl": 0.5, "tokens_per_pass": 16}, id="KL against a copy"),
        pytest.param({"kl": 0.5, "lora": {"rank": 2}}, id="KL with the adapter off"),
        pytest.param({"kl": 0, "updates_per_step": 3, "clip": 0.01}, id="clipped mini-batches"),
        pytest.param({"kl": 0, "updates_per_step": 3, "clip": 0.01, "clip_high": 0.5}, id="a higher clip"),
        pytest.param({"kl": 0, "loss": "dapo", "tokens_per_pass": 16, "updates_per_step": 2}, id="dapo"),
        pytest.param(
            {"kl": 0, "loss": "dr_grpo", "tokens_per_pass": 16, "scale_advantages": False}, id="dr_grpo"
        ),
        pytest.param({"kl": 0, "loss": "cispo", "tokens_per_pass": 16}, id="cispo"),
        pytest.param({"kl": 0, "loss": "cispo", "clip_high": 1.01, "updates_per_step": 2}, id="capped cispo"),
        pytest.param({"kl": 0, "temperature": 0.7, "activation_checkpointing": True}, id="recomputed"),
        pytest.param({"kl": 0.5, "rewards": UNGRADED}, id="rollouts without a reward"),
        pytest.param({"kl": 0.5, "masks": MASKS}, id="masked tokens"),
        pytest.param({"kl": 0.5, "masks": MASKS, "loss": "dapo"}, id="masked tokens in dapo"),
        pytest.param({"kl": 0, "steps": 4, "schedule": "linear", "warmup_steps": 1}, id="a linear schedule"),
        pytest.param({"kl": 0, "steps": 3, "schedule": "cosine", "updates_per_step": 2}, id="a cosine one"),
    ],
)
def test_the_gradient_and_the_metrics_are_those_of_the_stock_trainer(record, train):
    ours, stock = record("ladder", **train), record("stock", **train)

    updates = train.get("steps", 2) * train.get("updates_per_step", 1)
    assert len(ours.gradients) == len(stock.gradients) == updates
    assert_same_direction_and_size(torch.cat(ours.gradients), torch.cat(stock.gradients))
    theirs = stock.logs[1]
    theirs["share/clipped"] = theirs.get("cispo_clip_ratio", theirs.get("clip_ratio/region_mean"))
    for name in ("loss", "kl", "share/clipped", "grad_norm", "learning_rate"):
        assert ours.logs[1].get(name, -1) == pytest.approx(theirs.get(name, -1), rel=1e-3, abs=1e-6), name


@pytest.mark.parametrize(
    "train",
    [
        pytest.param({"kl": 0.5}, id="by default"),
        pytest.param({"kl": 0, "temperature": 0.7, "loss": "dapo", "updates_per_step": 2}, id="mini-batches"),
        pytest.param({"kl": 0, "loss": "cispo"}, id="cispo"),
    ],
)
def test_vllms_rollouts_get_the_stock_trainers_truncated_importance_weights(record, monkeypatch, train):
    """The model gives a token about -6, so some weights are below 1, and some above the cap."""
    draw = random.Random(1)
    logprobs = [[draw.uniform(-8, -4) for _ in completion] for completion in batch()[1]]
    monkeypatch.setattr(grpo, "start_engine", lambda *_, **__: None)
    settings = {"gpus": None, "steps": 1, "logprobs": logprobs, **train}

    def gradient(kind, **rollouts):
        return torch.cat(record(kind, rollouts={"backend": "vllm", **rollouts}, **settings).gradients)

    ours = gradient("ladder")

    assert_same_direction_and_size(ours, gradient("stock"))
    for cap in (None, 100):
        assert (gradient("ladder", importance_cap=cap) - ours).norm() > 0.1 * ours.norm()


@pytest.mark.parametrize("recomputed", [False, True])
def test_packs_without_a_mask_give_the_stock_gradient(record, monkeypatch, recomputed):
    settings = {"kl": 0.5, "updates_per_step": 2, "activation_checkpointing": recomputed}
    monkeypatch.setattr(Pack, "takes_mask", False)

    ours, stock = record("ladder", **settings), record("stock", **settings)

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


def test_the_default_loss_is_the_papers(record, tiny_model):
    seen = record("ladder", kl=0.3, updates_per_step=2)
    start, sampler, policy = (load_model(str(tiny_model), torch.float32) for _ in range(3))
    sampler.load_state_dict(seen.weights[2])
    policy.load_state_dict(seen.weights[3])

    loss = paper_loss(policy, sampler, start, range(1, 12, 2), clip=0.2, kl=0.3)
    first_half = paper_loss(sampler, sampler, start, range(0, 12, 2), clip=0.2, kl=0.3)
    unclipped = paper_loss(policy, sampler, start, range(1, 12, 2), clip=0.99, kl=0.3)
    loss.backward()

    assert unclipped.item() != pytest.approx(loss.item(), rel=1e-3), "the case must exercise the clip"
    assert seen.logs[1]["loss"] == pytest.approx((first_half + loss).item() / 2, rel=1e-3)
    assert_same_direction_and_size(seen.gradients[3], flat_gradient(policy))


def test_the_defaults_are_the_papers_settings():
    train = load_config({"model": "-"}).train

    assert (train.loss, train.kl, train.scale_advantages, train.lora) == ("grpo", 0.001, True, None)


@pytest.mark.parametrize("tokens_per_pass", [4096, 12, 1], ids=["one pack", "several packs", "no trees"])
def test_sft_examples_add_their_mean_loss_to_grpos_in_the_same_update(
    record, tiny_model, scored, tokens_per_pass
):
    texts = {"x + 1 =": (20, 21, 0), "x =": (30, 0), "x*x =": (30, 31, 32, 0)}
    examples = [Demonstration(Request(text, "completion", 8), "-", own, 3) for text, own in texts.items()]
    settings = {"kl": 0, "steps": 1, "temperature": 0.8, "tokens_per_pass": tokens_per_pass}
    both = record("ladder", examples=examples, hindsight={}, **settings)
    stock = record("stock", **settings)

    model, tokenizer = load_model(str(tiny_model), torch.float32), load_tokenizer(str(tiny_model))
    logits = [
        model(torch.tensor([[*tokenizer.encode(text), *tokens]])).logits[0, len(text) - 1 : -1]
        for text, tokens in texts.items()
    ]
    targets = torch.tensor([token for tokens in texts.values() for token in tokens])
    loss = torch.nn.functional.cross_entropy(torch.cat(logits) / 0.8, targets)
    loss.backward()

    assert_same_direction_and_size(both.gradients[0] - 3 * flat_gradient(model), stock.gradients[0])
    assert both.logs[0]["loss/supervised"] == pytest.approx(loss.item(), rel=1e-4)
    assert any(Pack(sequences).branches for sequences, _ in scored) == (tokens_per_pass > 1)


@pytest.mark.parametrize("prompt", ["integrate(sin(x), x) =", "integrate(sin(x), x)\n"])
def test_a_bare_answer_has_the_tokens_that_it_would_have_after_its_prompt(real_model, prompt):
    tokenizer = load_tokenizer(real_model)
    codec = Codec(load_model(real_model, torch.float32), tokenizer)

    tokens, answer = codec.demonstration(Request(prompt, "completion", 16), "-cos(x)")

    whole = tokens + answer

    assert list(whole) == tokenizer.encode(f"{prompt}{' ' * prompt.endswith('=')}-cos(x)\n")


@pytest.mark.parametrize("rewards", [REWARDS, [0.0] * 12], ids=["mixed rewards", "nothing right"])
def test_the_sampler_gap_is_the_mean_distance_from_the_samplers_log_probabilities(
    record, tiny_model, rewards
):
    """The script's sampler gave every token the log-probability 0. Eight rollouts are compared."""
    seen = record("ladder", rewards, kl=0, steps=1, updates_per_step=2, temperature=0.7)
    model = load_model(str(tiny_model), torch.float32)

    gaps = []
    for prompt, completion in list(zip(*batch(), strict=True))[:8]:
        logits = model(torch.tensor([prompt + completion])).logits[0, len(prompt) - 1 : -1]
        gaps += (-(logits / 0.7).log_softmax(-1)[range(len(completion)), completion]).tolist()
    assert seen.logs[0]["sampler_gap"] == pytest.approx(sum(gaps) / len(gaps), rel=1e-4)


def test_whitened_weights_get_no_gradient_after_the_adapter_was_off_for_the_reference(record):
    seen = record("ladder", kl=0.5, lora={"rank": 2, "whiten": True})

    assert {name.split(".")[-3] for trained in seen.weights for name in trained} == {"lora_B"}


def test_a_step_with_no_row_to_learn_from_has_no_gradient_at_any_temperature(record):
    seen = record("ladder", [1.0] * 12, kl=0.5, kl_on_equal_groups=False, steps=1, temperature=0.001)

    assert not seen.gradients[0].any()


@pytest.mark.parametrize(
    ("train", "rows"),
    [({"kl": 0}, [5]), ({"kl": 0.5}, [5, 12]), ({"kl": 0.5, "lora": {"rank": 2}}, [5, 12])],
    ids=["no KL", "a reference", "the adapter off"],
)
def test_only_later_updates_rows_with_an_advantage_need_old_probabilities(record, scored, train, rows):
    settings = {"updates_per_step": 3, "clip": 0.01, "learning_rate": 0.05, **train}

    ours, stock = record("ladder", **settings), record("stock", **settings)

    assert_same_direction_and_size(torch.cat(ours.gradients), torch.cat(stock.gradients))
    assert [len(sequences) for sequences, has_graph in scored if not has_graph] == 2 * [
        ROLLOUTS_A_RANK,
        *rows,
    ]


def test_equal_groups_can_be_left_out_of_the_kl_term_and_then_take_no_pass(record, tiny_model, scored):
    seen = record("ladder", kl=0.5, kl_on_equal_groups=False)
    start, policy = (load_model(str(tiny_model), torch.float32) for _ in range(2))
    policy.load_state_dict(seen.weights[1])

    mixed = [*range(GROUP), *range(2 * GROUP, 3 * GROUP)]
    (paper_loss(policy, policy, start, mixed, clip=0.2, kl=0.5) * 2 / 3).backward()

    assert_same_direction_and_size(seen.gradients[1], flat_gradient(policy))
    assert [len(sequences) for sequences, _ in scored] == [ROLLOUTS_A_RANK, 8, 8] * 2
    assert seen.logs[1]["kl"] > 0


@pytest.mark.parametrize(("rewards", "rows"), [(REWARDS, 8), ([1.0] * 12, 1)])
def test_groups_with_equal_rewards_are_not_computed(record, scored, rewards, rows):
    seen = record("ladder", rewards, kl=0, steps=1)

    assert [(len(sequences), has_graph) for sequences, has_graph in scored] == [
        (ROLLOUTS_A_RANK, False),
        (rows, True),
    ]
    assert bool(seen.gradients[0].any()) == (rows > 1)


def test_training_shows_the_system_prompt_and_the_templates_variables(tiny_config, thinking_model, tmp_path):
    prompt = {"style": "chat", "system": "No {problem} is hard.", "solve": "{problem} =", "max_new_tokens": 2}
    prompt["chat_template_kwargs"] = {"enable_thinking": False}
    config = load_config(tiny_config, {"model": thinking_model, "train.gpus": 0, "prompt": prompt})
    policy = GRPOPolicy(config, tmp_path)

    with Solver(config) as solver:
        [[sample]] = policy.sample([solver.request("x")])

    shown = policy.processing_class.decode(sample.prompt)
    assert shown == "<system>No {problem} is hard.</s><user>x =</s><assistant>\n"


def test_the_reference_is_held_in_bfloat16_where_the_policy_computes_in_it(tiny_model, tmp_path):
    arguments = GRPOConfig(tmp_path, use_cpu=True, bf16=True)

    reference = load_reference(str(tiny_model), arguments)

    assert {(p.dtype, p.requires_grad) for p in reference.parameters()} == {(torch.bfloat16, False)}
