import pytest

from support.guarded import launch_guarded
from support.served import Socket, http


@pytest.fixture
def socket(server):
    with Socket(server) as opened:
        yield opened


@pytest.fixture
def client(server):
    with http(server) as opened:
        yield opened


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    with launch_guarded(tmp_path_factory.mktemp("guarded")) as running:
        yield running
