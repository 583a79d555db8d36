from concurrent.futures import ThreadPoolExecutor

import pytest

from evenvox.engine.runtime.residents import Residents


class Device:
    """Has room for two voices."""

    def __init__(self):
        self.loads, self.residents = [], Residents(ThreadPoolExecutor(1), lambda present: present < 2)

    def held(self, name):
        return self.residents.held(name, self._load)

    def use(self, names):
        for name in names:
            with self.held(name) as voice:
                assert voice.result() == name.upper()

    def _load(self, name):
        self.loads.append(name)
        if name == "x":
            raise OSError
        return name.upper()


def test_a_voice_is_in_use_until_its_last_holder_lets_go():
    device = Device()
    with device.held("a"):
        with device.held("a"), device.held("b"):
            assert len(device.residents.in_use) == 2
        assert len(device.residents.in_use) == 1
    assert not device.residents.in_use


def test_the_least_recently_used_voice_makes_room():
    (device := Device()).use("abacab")
    assert device.loads == list("abcb")


def test_a_voice_stays_while_it_is_speaking():
    with (device := Device()).held("a"):
        device.use("bcda")
    assert device.loads == list("abcd")


def test_a_voice_that_failed_to_load_is_tried_again():
    device = Device()
    for _ in range(2):
        with pytest.raises(OSError):  # noqa: PT011
            device.use("x")
    assert device.loads == list("xx")
