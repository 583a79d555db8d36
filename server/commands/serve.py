import os
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from evenvox.engine.errors import SetupError
from evenvox.engine.models import DEFAULT_SPEC, check_quantisation
from evenvox.engine.processes.tuning import CacheFormat, Tuning, WeightFormat
from evenvox.server.commands.common import LexiconFile, VoicesFolder, errors_as_one_line, read_lexicon
from evenvox.server.settings import Limits, Settings

KEY_VARIABLE = "EVENVOX_API_KEY"
DEFAULT_LIMITS = Limits()


def read_settings(
    model: Annotated[
        list[str], typer.Option(envvar="EVENVOX_MODEL", help="family:name or family:path. Repeat for more voices.")
    ] = [DEFAULT_SPEC],  # noqa: B006
    voices: VoicesFolder = None,
    fetch_voices: Annotated[
        bool,
        typer.Option(
            "--fetch-voices",
            envvar="EVENVOX_FETCH_VOICES",
            help="Offer every Piper voice, and fetch each at first use.",
        ),
    ] = False,
    fetch_limit: Annotated[
        str, typer.Option(envvar="EVENVOX_FETCH_LIMIT", help="The most disk space for fetched voices.")
    ] = "4GB",
    allow_voice_uploads: Annotated[
        bool,
        typer.Option(
            "--allow-voice-uploads", envvar="EVENVOX_ALLOW_VOICE_UPLOADS", help="Let clients add and delete recordings."
        ),
    ] = False,
    host: Annotated[str, typer.Option(envvar="EVENVOX_HOST")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="EVENVOX_PORT", min=0, max=65535)] = 8000,
    wyoming_port: Annotated[
        int | None,
        typer.Option(
            envvar="EVENVOX_WYOMING_PORT", min=0, max=65535, help="Also serve Home Assistant, usually on 10200."
        ),
    ] = None,
    zeroconf: Annotated[
        bool, typer.Option("--zeroconf", envvar="EVENVOX_ZEROCONF", help="Let Home Assistant discover that port.")
    ] = False,
    api_key: Annotated[
        str | None,
        typer.Option(envvar=KEY_VARIABLE, help="Clients must send it. Prefer the variable, which ps does not show."),
    ] = None,
    allow_no_key: Annotated[
        bool,
        typer.Option("--allow-no-key", envvar="EVENVOX_ALLOW_NO_KEY", help="Listen beyond loopback without a key."),
    ] = False,
    allow_open_wyoming: Annotated[
        bool,
        typer.Option(
            "--allow-open-wyoming",
            envvar="EVENVOX_ALLOW_OPEN_WYOMING",
            help="Serve Wyoming, which has no key, beyond loopback.",
        ),
    ] = False,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(envvar="EVENVOX_ALLOW_ORIGIN", help="Let pages from this origin use the server. Repeatable."),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(envvar="EVENVOX_ALLOW_HOST", help="Answer to this public name, as behind a proxy. Repeatable."),
    ] = None,
    max_connections: Annotated[
        int, typer.Option(envvar="EVENVOX_MAX_CONNECTIONS", min=1, help="Sockets and requests in each front end.")
    ] = DEFAULT_LIMITS.connections,
    idle_seconds: Annotated[
        float,
        typer.Option(
            envvar="EVENVOX_IDLE_SECONDS", min=1, help="How long a connection or an utterance may make no progress."
        ),
    ] = DEFAULT_LIMITS.idle_seconds,
    log_format: Annotated[Literal["text", "json"], typer.Option(envvar="EVENVOX_LOG_FORMAT")] = "text",
    log_requests: Annotated[
        bool, typer.Option(envvar="EVENVOX_LOG_REQUESTS", help="Log a line for each request.")
    ] = True,
    device: Annotated[
        list[str],
        typer.Option(envvar="EVENVOX_DEVICE", help="auto (every GPU, or the CPU), cpu or cuda:N. Repeatable."),
    ] = ["auto"],  # noqa: B006
    workers: Annotated[int, typer.Option(envvar="EVENVOX_WORKERS", min=1, help="Workers on each device.")] = 1,
    front_ends: Annotated[
        int | None,
        typer.Option(envvar="EVENVOX_FRONT_ENDS", min=1, help="Network processes.", show_default="from the machine"),
    ] = None,
    gpu_memory: Annotated[
        str | None,
        typer.Option(
            envvar="EVENVOX_GPU_MEMORY", help="The most to use of each GPU.", show_default="90% of free, up to 22GiB"
        ),
    ] = None,
    kv_cache: Annotated[
        CacheFormat, typer.Option(envvar="EVENVOX_KV_CACHE", help="How autoregressive models store keys and values.")
    ] = "full",
    weights: Annotated[
        WeightFormat, typer.Option(envvar="EVENVOX_WEIGHTS", help="How autoregressive models store their weights.")
    ] = "full",
    admission: Annotated[
        bool, typer.Option(envvar="EVENVOX_ADMISSION", help="Refuse what the workers cannot serve in time.")
    ] = True,
    drain_seconds: Annotated[
        float, typer.Option(envvar="EVENVOX_DRAIN_SECONDS", min=0, help="How long streams may go on after SIGTERM.")
    ] = 25.0,
    unload_after: Annotated[
        float | None,
        typer.Option(
            envvar="EVENVOX_UNLOAD_AFTER", metavar="SECONDS", help="Free the models' memory when idle for this long."
        ),
    ] = None,
    lexicon: LexiconFile = None,
    volume: Annotated[
        float, typer.Option(envvar="EVENVOX_VOLUME", help="A factor, from 0 to 10, for requests that set no volume.")
    ] = 1.0,
    batching: Annotated[bool, typer.Option(envvar="EVENVOX_BATCHING", help="Run requests together.")] = True,
    graphs: Annotated[bool, typer.Option(envvar="EVENVOX_GRAPHS", help="Capture CUDA graphs.")] = True,
    compile: Annotated[bool, typer.Option(envvar="EVENVOX_COMPILE", help="Compile blocks and kernels.")] = True,
    seeded_weights: Annotated[
        bool,
        typer.Option("--seeded-weights", envvar="EVENVOX_SEEDED_WEIGHTS", help="Random weights, for benchmarks."),
    ] = False,
) -> Settings:
    """Checks every option before it fetches a model."""
    from evenvox.engine.options import MAX_VOLUME
    from evenvox.engine.processes.devices import parse_size
    from evenvox.server.discovery import address_to_announce
    from evenvox.server.logs import configure_logging
    from evenvox.server.supervisor.preparation import Order, prepared
    from evenvox.server.supervisor.survey import Survey
    from evenvox.server.web.guard.options import check_exposure, read_access

    configure_logging(log_format == "json")
    os.environ.pop(KEY_VARIABLE, None)  # or every child would inherit it
    access = read_access(api_key, allow_origin or [], allow_host or [])
    check_exposure(
        host, without_key=not (api_key or allow_no_key), wyoming=wyoming_port is not None and not allow_open_wyoming
    )
    zeroconf_address = address_to_announce(host, wyoming_port) if zeroconf else None
    if not 0 <= volume <= MAX_VOLUME:  # typer's range lets nan through
        raise SetupError(f"--volume must be a number from 0 to {MAX_VOLUME}")
    if unload_after is not None and not unload_after >= 1:
        raise SetupError("--unload-after must be 1 second or more; leave it out to keep the models loaded")
    check_quantisation(model, kv_cache, weights)
    common = Tuning(
        gpu_memory_bytes=None if gpu_memory is None else parse_size("--gpu-memory", gpu_memory),
        kv_cache=kv_cache,
        weights=weights,
        batching=batching,
        graphs=graphs,
        compile=compile,
    )
    max_fetched_bytes = parse_size("--fetch-limit", fetch_limit)
    entries = read_lexicon(Path(lexicon) if lexicon else None)  # Ray may hand on a string
    if allow_voice_uploads:
        _check_upload_folder(voices)
    order = Order(
        specs=model,
        voices=voices,
        seeded=seeded_weights,
        fetching=fetch_voices,
        lexicon=entries,
        json_logs=log_format == "json",
    )
    found, tunings = prepared(order, Survey(device, workers, common, order.json_logs))
    if allow_voice_uploads and not found.clones:
        raise SetupError("--allow-voice-uploads needs a model that clones: chattts, or a Base checkpoint of qwen3-tts")
    return Settings(
        shelf=found.shelf,
        model_ids=found.model_ids,
        allows_uploads=allow_voice_uploads,
        max_fetched_bytes=max_fetched_bytes,
        lexicon=entries,
        volume=volume,
        workers=tunings,
        front_ends=front_ends,
        host=host,
        port=port,
        wyoming_port=wyoming_port,
        zeroconf_address=zeroconf_address,
        access=access,
        limits=Limits(connections=max_connections, idle_seconds=idle_seconds),
        admission=admission,
        drain_seconds=drain_seconds,
        unload_seconds=unload_after,
        json_logs=log_format == "json",
        log_requests=log_requests,
    )


@wraps(read_settings, assigned=("__annotations__",))
def serve(**options: Any) -> None:
    """Serve speech over WebSocket and REST."""
    from evenvox.server.supervisor.posts import early_workers

    os.environ.pop(KEY_VARIABLE, None)  # before the first child
    # Every server has one device's workers, and they import torch while the models are prepared.
    with errors_as_one_line(), early_workers(options["workers"], options["log_format"] == "json") as recruits:
        settings = read_settings(**options)

        from evenvox.server.supervisor.main import run

        run(settings, recruits)


def _check_upload_folder(voices: str | None) -> None:
    if not voices:
        problem = "name one with --voices"
    elif not (folder := Path(voices).expanduser()).is_dir():
        problem = f"--voices {voices} is not a folder"
    elif not os.access(folder, os.W_OK):
        problem = f"--voices {voices} is read-only for this user"
    else:
        return
    raise SetupError(f"--allow-voice-uploads needs a folder that it can write to: {problem}")
