from importlib.util import find_spec
from typing import Any

from evenvox.engine.errors import SetupError
from evenvox.server.commands.common import errors_as_one_line
from evenvox.server.commands.serve import read_settings
from evenvox.server.replicas.options import Scaling, with_options


@with_options
def ray(options: dict[str, Any], scaling: Scaling) -> None:
    """Serve as Ray Serve replicas on this machine, one for each GPU."""
    with errors_as_one_line():
        if not find_spec("ray"):
            raise SetupError("Ray is not installed: run `pip install '.[ray]'` in the clone")
        from evenvox.server.replicas import local

        local.run(read_settings(**options), scaling)
