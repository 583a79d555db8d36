"""uvicorn does not promise what we override, and an override that it no longer calls would fail in silence."""

import inspect

import pytest

from evenvox.server.web.uvicorn_frames import DirectWebSocket
from evenvox.server.web.uvicorn_limits import BoundedHttp, BoundedWebSocket, DrainingServer


@pytest.mark.parametrize("ours", [BoundedHttp, BoundedWebSocket, DirectWebSocket, DrainingServer])
def test_uvicorn_still_has_each_method_that_we_override_with_the_same_parameters(ours):
    def parameters(owner):
        overriding = [name for name in vars(ours) if not name.startswith("_")]
        return {name: list(inspect.signature(getattr(owner, name)).parameters) for name in overriding}

    assert parameters(ours) == parameters(ours.__base__) != {}
