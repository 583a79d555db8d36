"""The options that replicas add to those of `evenvox serve`, and those that they cannot have. It needs no Ray."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from evenvox.server.commands.serve import read_settings

# A replica is one front end, and Ray's proxy speaks no Wyoming. What is idle is for autoscaling to retire.
LEFT_OUT = ("front_ends", "wyoming_port", "allow_open_wyoming", "zeroconf", "unload_after")
# Nothing is waiting for a replica that autoscaling retires, so its listeners may as well finish.
DRAIN_SECONDS = 600.0


@dataclass(frozen=True)
class Scaling:
    min_replicas: Annotated[int, typer.Option(envvar="EVENVOX_MIN_REPLICAS", min=1)] = 1
    max_replicas: Annotated[
        int | None, typer.Option(envvar="EVENVOX_MAX_REPLICAS", min=1, show_default="one for each GPU")
    ] = None
    target_load: Annotated[
        float, typer.Option(envvar="EVENVOX_TARGET_LOAD", min=0.05, max=0.95, help="How full to keep each replica.")
    ] = 0.6
    upscale_seconds: Annotated[
        float, typer.Option(envvar="EVENVOX_UPSCALE_SECONDS", min=0, help="How long load must be above that.")
    ] = 10.0
    downscale_seconds: Annotated[
        float, typer.Option(envvar="EVENVOX_DOWNSCALE_SECONDS", min=0, help="How long a replica must be spare.")
    ] = 600.0


def with_options(run: Callable[[dict[str, Any], Scaling], Any]) -> Callable[..., Any]:
    """A command with the name and help of `run`, which gets the arguments for `read_settings` and the `Scaling`."""
    own = inspect.signature(Scaling).parameters
    shared = {name: each for name, each in inspect.signature(read_settings).parameters.items() if name not in LEFT_OUT}
    shared["drain_seconds"] = shared["drain_seconds"].replace(default=DRAIN_SECONDS)

    def command(**options: Any) -> Any:
        return run({name: options[name] for name in shared}, Scaling(**{name: options[name] for name in own}))

    parameters = [*own.values(), *shared.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    command.__name__, command.__doc__ = run.__name__, run.__doc__
    return command
