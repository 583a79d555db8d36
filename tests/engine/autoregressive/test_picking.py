"""The kernel runs on the GPU if there is one, and otherwise in Triton's interpreter."""

import pytest
import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from evenvox.engine.autoregressive import Sampling
from evenvox.engine.autoregressive.drawing import picking, triton_picking

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"
SETTINGS = torch.tensor([(0.9, 1, 1, 50), (1.5, 0.6, 1, 1000), (1, 0.8, 1, 5), (1, 0.01, 1, 9), (2, 1, 1, 1024)])


def logits_of(rows, vocabulary):
    logits = 3 * torch.randn(rows, vocabulary, generator=torch.Generator().manual_seed(0)) - 4
    logits[:, :3] = -torch.inf
    return logits


def test_tokens_are_drawn_with_the_chances_that_transformers_gives_them():
    logits, fractions = logits_of(1, 100), (torch.arange(2000) + 0.5) / 2000
    for settings in SETTINGS:
        temperature, top_p, _, top_k = settings.tolist()
        expected = TopPLogitsWarper(top_p)(None, TopKLogitsWarper(int(top_k))(None, logits / temperature))[0].softmax(0)
        seen = (
            picking.pick(logits.expand(2000, -1), settings.expand(2000, -1), fractions).bincount(minlength=100) / 2000
        )
        assert not seen[expected == 0].any()
        assert (seen - expected).abs().max() < 0.001


@pytest.mark.parametrize(("vocabulary", "kind"), [(2048, torch.bfloat16), (3072, torch.float32)])
def test_the_kernel_draws_what_the_plain_one_draws(vocabulary, kind):
    settings = torch.cat([SETTINGS, torch.tensor([(0, 1, 1, 50)])]).repeat(100 if DEVICE != "cpu" else 2, 1)
    logits, fractions = logits_of(len(settings), vocabulary).to(kind), torch.linspace(0.001, 0.999, len(settings))
    drawn = triton_picking.pick(logits.to(DEVICE), settings.to(DEVICE), fractions.to(DEVICE)).cpu()
    assert (drawn == picking.pick(logits, settings, fractions)).float().mean() > 0.99
    assert torch.equal(logits[5::6].gather(1, drawn[5::6, None].long())[:, 0], logits[5::6].amax(1))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("pick", [picking.pick, triton_picking.pick])
def test_a_row_of_nan_still_draws_a_token_that_a_table_has(pick):
    logits = torch.full((2, 100), torch.nan, device=DEVICE)
    assert set(pick(logits, SETTINGS[:2].to(DEVICE), logits.new_full((2,), 0.5)).tolist()) <= set(range(100))


def test_a_temperature_of_zero_takes_the_likeliest_however_near_the_next_is():
    logits, settings = torch.tensor([[2.9644535, 2.9644582]]), torch.tensor(Sampling(temperature=0).settings()[:1])
    assert picking.pick(logits, settings, torch.tensor([0.01])).tolist() == [1]
