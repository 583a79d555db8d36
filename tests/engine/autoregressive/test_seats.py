"""The Triton kernels run on the GPU if there is one, and otherwise in Triton's interpreter."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch

from evenvox.engine.autoregressive import Embedding
from evenvox.engine.autoregressive.stages import seats, triton_seats

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.mark.parametrize(("books", "has_queue", "leading", "window"), [(3, False, 3, 16), (2, True, 1, 40)])
def test_a_step_begins_and_ends_in_its_kernels_as_in_their_twins(books, has_queue, leading, window):
    results = []
    for module in (triton_seats, seats):
        torch.manual_seed(0)
        whole, real = partial(torch.randint, dtype=torch.int32, device=DEVICE), partial(torch.randn, device=DEVICE)
        cache = SimpleNamespace(page_size=8, tokens=whole(50, (192, 4)), hidden=real(192, 24))
        embedding = Embedding(real(50, 24), SimpleNamespace(device=DEVICE, half=torch.float32), has_queue=has_queue)
        seating = seats.Seating(cache, embedding, whole(9, (books,)), leading, window)
        table = whole(2**31 - 1, (3, seats.PAGES + 8))
        table[:, : seats.END_TOKEN] = torch.tensor([[0, 1, 9], [15, 10, 16], [60, 3, 62]])
        table[:, seats.PAGES :] = torch.randperm(24).view(3, 8)
        sampled = whole(50, (3, 4))
        begun = module.begin_step(seating, table)
        module.end_step(seating, table, real(3, 24), whole(40, (3, books)), sampled)
        results.append([*begun, sampled, cache.tokens, cache.hidden])
    torch.testing.assert_close(*results)
