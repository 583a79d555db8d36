import signal

import pytest

from evenvox.server.supervisor.signals import Signals


@pytest.fixture(autouse=True)
def own_handlers():
    before = {
        number: signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def is_heeded(signals, number):
    signal.raise_signal(number)
    return signals.wait(0)


@pytest.mark.parametrize("first", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_each_starts_a_drain_by_name_which_a_hang_up_does_not_cut_short(first, caplog):
    caplog.set_level("INFO", "evenvox")
    signals = Signals(25)
    assert [is_heeded(signals, each) for each in (first, signal.SIGHUP, signal.SIGTERM)] == [True, False, True]
    assert [first.name in line.partition(";")[0] for line in caplog.messages] == [True]


def test_under_nohup_a_hang_up_stays_ignored():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    assert not is_heeded(Signals(25), signal.SIGHUP)
