import pytest
import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from evenvox.engine.autoregressive.drawing import triton_sampling
from evenvox.engine.autoregressive.drawing.sampling import PENALTY_WINDOW, sample

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"
DRAWS = 4000


def draw(logits, rows, recent=(), banned=-1, keep_at_least=1, first_key=0):
    """`rows` holds each row's (temperature, top-p, penalty, top-k)."""
    table, count = torch.tensor(rows), len(rows)
    window = torch.tensor([*recent, *[-1] * (PENALTY_WINDOW - len(recent))]).expand(count, -1)[..., None]
    keys, bans = first_key + torch.arange(count), torch.full((count,), banned)
    return sample(logits.expand(count, 1, -1), window, table[:, :3], table[:, 3], bans, keys, keep_at_least)[:, 0]


@pytest.mark.parametrize("vocabulary", [40, 1100])
def test_each_row_of_a_batch_follows_its_own_settings_as_transformers_reads_them(vocabulary):
    logits = 3 * torch.randn(vocabulary, generator=torch.Generator().manual_seed(0))
    settings = [(0.3, 0.7, 1, 20), (1.5, 0.6, 1, 1000), (1.0, 1.0, 1, 5), (1.0, 0.01, 1, 1)]
    drawn = draw(logits, settings * DRAWS, keep_at_least=3).view(DRAWS, -1)
    for tokens, (temperature, top_p, _, top_k) in zip(drawn.T, settings, strict=True):
        scores = logits[None] / temperature
        for warper in (TopPLogitsWarper(top_p, min_tokens_to_keep=3), TopKLogitsWarper(top_k, min_tokens_to_keep=3)):
            scores = warper(None, scores)
        expected, seen = scores[0].softmax(0), tokens.bincount(minlength=vocabulary) / DRAWS
        assert not seen[expected == 0].any()
        assert (seen - expected).abs().max() < 0.025


def test_the_penalty_grows_with_the_count_and_lowers_logits_of_either_sign():
    greedy = [(0, 1, 1.05, 20)]
    assert draw(torch.tensor([1.08, 1.0]), greedy, recent=[0]) == 0
    assert draw(torch.tensor([1.08, 1.0]), greedy, recent=[0, 0]) == 1
    assert draw(torch.tensor([-1.0, -1.08]), greedy, recent=[0, 0]) == 1


def test_a_banned_token_is_never_drawn_even_when_the_filters_keep_more_than_are_left():
    assert set(draw(torch.tensor([9.0, 0, 0]), [(1, 1, 1, 20)] * 200, banned=0, keep_at_least=3).tolist()) == {1, 2}


def test_a_draw_depends_on_its_key_and_not_on_its_row():
    rows = [(1, 1, 1, 100)] * 50
    assert torch.equal(draw(torch.zeros(100), rows)[20:], draw(torch.zeros(100), rows[20:], first_key=20))


def kernel_and_plain(logits, rows):
    count = len(logits)
    recent = logits.topk(8).indices.mT.repeat(1, 2, 1).int()
    recent[:, :3] = -1
    banned, table = logits[:, 0].argmax(1).int().masked_fill(torch.arange(count) % 2 == 0, -1), torch.tensor(rows)
    given = logits, recent, table[:, :3], table[:, 3], banned, 2**61 + torch.arange(count)
    return triton_sampling.sample(*(each.to(DEVICE, copy=True) for each in given), 3).cpu(), sample(*given, 3)


@pytest.mark.parametrize(("books", "vocabulary"), [(2, 9), (2, 626), (1, 20_000)])
def test_the_kernel_draws_what_the_plain_one_draws(books, vocabulary):
    rows = [(0.3, 0.7, 1.05, 20), (1.5, 0.6, 2, 200), (1, 1, 1, 5), (1, 0.01, 1.2, 1), (0, 1, 1.5, 1), (9, 1, 1, 1024)]
    rows *= 1 if DEVICE == "cpu" else 50
    logits = 3 * torch.randn(len(rows), books, vocabulary, generator=torch.Generator().manual_seed(0)) - 9
    assert torch.eq(*kernel_and_plain(logits, rows)).float().mean() > 0.99


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("value", [0.0, torch.nan, -torch.inf, torch.inf])
def test_the_kernel_draws_a_token_that_a_table_has_even_if_no_logit_differs(value):
    drawn, _ = kernel_and_plain(torch.full((2, 1, 20_000), value), [(1.0, 1, 1, 20)] * 2)
    assert 0 <= drawn.min() <= drawn.max() < 20_000
