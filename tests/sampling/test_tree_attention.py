import random

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from ladder.sampling.token_tree import TokenTree
from ladder.sampling.tree_attention import Blocks, attend


def mask_of(groups):
    """Groups of three replies, each group with its own prompt after an opening that all share."""
    draw, tree = random.Random(0), TokenTree()
    for _ in range(groups):
        prompt = [*range(10), *draw.choices(range(1000), k=5)]
        for _ in range(3):
            tree.add([*prompt, *draw.choices(range(1000), k=draw.randint(1, 7))])
    return tree.ancestry()[None, None]


def states_for(mask, dtype=torch.float32):
    torch.manual_seed(0)
    nodes, keys = mask.shape[2:]
    shapes = [(1, 6, nodes, 8), (1, 2, keys, 8), (1, 2, keys, 4)]
    return [torch.randn(shape).to(dtype).requires_grad_() for shape in shapes]


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
@pytest.mark.parametrize("size", [1, 16, 1000])
@pytest.mark.parametrize("nodes", [slice(None), slice(-37, None), slice(-1, None)])
def test_blocks_give_the_output_and_the_gradients_of_sdpa(nodes, size, dtype, tolerance):
    mask = mask_of(6)[:, :, nodes]
    states = states_for(mask, dtype)
    exact = [state.float() for state in states]
    expected = scaled_dot_product_attention(*exact, mask, scale=0.3, enable_gqa=True).transpose(1, 2)
    direction = torch.randn(expected.shape)

    output = Blocks(mask, size).attend(*states, 0.3).float()

    torch.testing.assert_close(output, expected, atol=tolerance, rtol=tolerance)
    gradients = [torch.autograd.grad(result, states, direction) for result in (output, expected)]
    torch.testing.assert_close(*gradients, atol=2 * tolerance, rtol=tolerance)


def test_a_block_reads_no_more_keys_in_a_larger_tree():
    assert mask_of(60).size(3) > 1000
    assert Blocks(mask_of(60), 16).keys.size(1) < 45


def test_a_layer_that_makes_its_own_mask_attends_under_that():
    mask = mask_of(2)
    query, key, _ = states_for(mask)
    only_itself = torch.eye(mask.size(2), dtype=torch.bool)[None, None]
    layer = torch.nn.Module()
    layer.num_key_value_groups = 3

    output, _ = attend(layer, query, key, key, only_itself, blocks=Blocks(mask, 16), scaling=0.3)

    torch.testing.assert_close(output, key.repeat_interleave(3, dim=1).transpose(1, 2))
