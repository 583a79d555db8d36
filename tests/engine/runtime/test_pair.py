import pytest
import torch

from evenvox.engine.runtime.pair import Pair


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_each_block_gets_half_of_the_cores_and_the_caller_keeps_all(two_threads):
    threads = {}
    Pair().each(lambda block: threads.update({block: torch.get_num_threads()}), range(5))
    assert threads == dict.fromkeys(range(5), 1)
    assert torch.get_num_threads() == 2


def test_a_blocks_error_reaches_the_caller(two_threads):
    with pytest.raises(ZeroDivisionError):
        Pair().each(lambda block: 1 / block, [1, 0])
