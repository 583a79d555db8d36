import pytest

from evenvox.engine.errors import SetupError
from evenvox.server.settings import Limits
from evenvox.server.supervisor.descriptors import fitted


def test_the_advised_limit_is_the_least_that_keeps_every_connection(caplog):
    assert fitted(Limits(connections=1000), 1024, processes=2).connections < 512
    (warning,) = caplog.messages
    advised = int(warning.split()[-4])
    assert fitted(Limits(connections=1000), advised, processes=2).connections == 1000
    assert caplog.messages == [warning]
    assert fitted(Limits(connections=1000), advised - 1, processes=2).connections == 999


def test_a_limit_that_leaves_room_for_nobody_stops_the_start():
    with pytest.raises(SetupError, match="ulimit -Hn"):
        fitted(Limits(), 100, processes=2)
