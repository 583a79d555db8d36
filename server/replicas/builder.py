"""The application builder for `serve run`, `serve deploy` and KubeRay."""

from typing import Any

import ray
import typer
from ray import serve

from evenvox.engine.errors import SetupError
from evenvox.server.commands.serve import KEY_VARIABLE
from evenvox.server.replicas.deployment import bind
from evenvox.server.replicas.options import Scaling, with_options
from evenvox.server.replicas.scaling import autoscaling

DEFAULT_CPUS = 2
SET_ELSEWHERE = {
    "api_key": f"Ray shows arguments to whoever can see the cluster, so set {KEY_VARIABLE} on its nodes",
    "host": "set it in http_options",
    "port": "set it in http_options",
}


def build(args: dict[str, Any]) -> serve.Application:
    """`args` are the options of `evenvox ray` with underscores, and `cpus`, the cores to reserve for each replica."""
    cpus = str(args.get("cpus", DEFAULT_CPUS))
    if not cpus.isdecimal() or not int(cpus):
        raise SetupError(f"cpus takes a whole number from 1, not {cpus!r}")
    options, scaling = read_arguments({name: value for name, value in args.items() if name != "cpus"})
    if options["device"] not in (["auto"], ["cpu"], ["cuda"]):
        raise SetupError("device takes auto, cpu or cuda, since Ray chooses each replica's GPU")
    # `serve run` calls a builder before it connects, if it is given an import path and not a file.
    asks_cluster = options["device"] != ["cpu"] and ray.is_initialized()
    if options["device"] == ["auto"] and not asks_cluster:
        raise SetupError("the cluster's GPUs cannot be counted yet: add device=cuda or device=cpu")
    gpus = int(ray.cluster_resources().get("GPU", 0)) if asks_cluster else 0
    on_gpu = bool(gpus) or options["device"] == ["cuda"]
    options |= {"device": ["cuda" if on_gpu else "cpu"], "api_key": None}  # each replica reads its own node's key
    return bind(options, autoscaling(scaling, gpus), options["drain_seconds"], int(cpus), int(on_gpu))


def read_arguments(args: dict[str, Any]) -> tuple[dict[str, Any], Scaling]:
    """With the command line's own types, ranges, defaults and variables."""
    app = typer.Typer(add_completion=False)
    app.command()(with_options(lambda options, scaling: (options, scaling)))
    command = typer.main.get_command(app)
    parameters = {each.name: each for each in command.params}
    for name in args:
        if name in SET_ELSEWHERE:
            raise SetupError(f"{name} is not an argument: {SET_ELSEWHERE[name]}")
        if name not in parameters:
            raise SetupError(f"{name!r} is not an argument: `evenvox ray --help` lists them")
    for name in (*args, *SET_ELSEWHERE):  # Kubernetes sets EVENVOX_PORT to a URL, given a service named evenvox
        parameters[name].envvar = None
    given = {
        name: [value] if parameters[name].multiple and not isinstance(value, list) else value
        for name, value in args.items()
    }
    try:
        read: tuple[dict[str, Any], Scaling] = command.invoke(command.make_context("build", [], default_map=given))
    except typer.BadParameter as error:
        raise SetupError(error.format_message()) from None
    return read
