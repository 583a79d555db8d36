import pytest

from support.served import Socket, http


@pytest.fixture
def socket(server):
    with Socket(server) as opened:
        yield opened


@pytest.fixture
def client(server):
    with http(server) as opened:
        yield opened
