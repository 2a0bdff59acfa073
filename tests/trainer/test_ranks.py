"""Two ranks that trade rows, with and without FSDP, against two ranks of the unchanged trainer."""

import os
import shutil
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trained(tiny_model, tmp_path_factory):
    tied = shutil.copytree(tiny_model, tmp_path_factory.mktemp("tied") / "model")
    shape = AutoConfig.from_pretrained(tied, tie_word_embeddings=True)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(shape)
    # As in a checkpoint of FSDP, the file holds both of the tied weights.
    model.save_pretrained(tied, state_dict={key: value.clone() for key, value in model.state_dict().items()})

    @cache
    def train(kind, *, is_tied):
        return on_two_ranks(kind, tied if is_tied else tiny_model, tmp_path_factory.mktemp("ranks"))

    return train


def on_two_ranks(kind, model, out):
    with socket.create_server(("127.0.0.1", 0)) as free:
        world = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    world |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.trainer.two_ranks", kind, model, out],
            cwd=Path(__file__).parents[2],
            env=os.environ | world | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    return [torch.load(out / f"{rank}.pt") for rank in "01"]


@pytest.mark.parametrize(("kind", "is_tied"), [("plain", False), ("sharded", False), ("sharded", True)])
def test_ranks_share_out_the_work_and_get_the_gradient_of_the_stock_trainer(trained, kind, is_tied):
    (stock, _), (first, second) = trained("stock", is_tied=is_tied), trained(kind, is_tied=is_tied)

    assert len(stock["gradients"]) == 4
    for found, expected in zip(first["gradients"], stock["gradients"], strict=True):
        assert (found - expected).norm() < 1e-3 * expected.norm()
    assert first["kl"] == pytest.approx(stock["kl"], rel=1e-3)
    assert first["tokens"] == pytest.approx(second["tokens"], rel=0.15)


def test_under_fsdp_only_the_first_rank_reads_the_policy_and_the_reference(trained):
    (first, second), (whole, _) = trained("sharded", is_tied=False), trained("plain", is_tied=False)

    assert first["weights read"] == whole["weights read"] == [len(whole["gradients"][0])] * 2
    assert second["weights read"] == [0, 0]


def test_a_trainer_with_mixed_precision_can_start_over_as_for_the_next_test_problem(trained):
    first, _ = trained("twice in bfloat16", is_tied=False)

    assert [bool(gradient.norm() > 0) for gradient in first["gradients"]] == [True] * 8
