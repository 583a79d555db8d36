"""Python imports this into each process of a server that `support.faults` starts. It plants the faults."""

import ctypes
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from roles import plant_by_role

FOLDER = Path(os.environ["FAULTS_FOLDER"])
MARKED_SPEED, MARKED_TOP_K = 0.99, 99


def order(name):
    """The text of the test's standing order, if it has given one."""
    with suppress(FileNotFoundError):
        return (FOLDER / name).read_text()
    return None


def strike(stage):
    """Suffer the fault that the test has armed, once it says so. Only one process takes each."""
    import torch

    taken = FOLDER / "taken"
    try:
        (FOLDER / "armed").rename(taken)
    except FileNotFoundError:
        return
    while not (FOLDER / "go").exists():
        pass  # busy, so that this wait is not itself a hang
    fault = taken.read_text()

    def lose_context(*_):
        raise torch.AcceleratorError("CUDA error: an illegal memory access was encountered")

    if fault.startswith("SIG"):
        os.kill(os.getpid(), signal.Signals[fault])
    elif fault == "cuda_error":
        stage.lane.mark = stage.lane.wait = lose_context
        lose_context()
    elif fault == "stuck_batch":
        stage.lane.mark = lambda: lambda: False
    elif fault == "slow_batch":
        until = time.monotonic() + 3
        while time.monotonic() < until:
            pass


def plant(stage_class, is_marked, is_mid_sentence):
    """A batch that holds a marked input misbehaves as the test has ordered."""
    import torch

    launch = stage_class.launch

    def run_out_of_memory():
        raise torch.OutOfMemoryError("CUDA out of memory")

    def faulty_launch(stage, inputs, bucket):
        marked = [each for each in inputs if is_marked(stage, each)]
        if marked and order("poison"):
            os.kill(os.getpid(), signal.SIGKILL)
        if any(is_mid_sentence(stage, each) for each in marked):
            strike(stage)
        if marked and order("fail") == "launch":
            run_out_of_memory()
        time.sleep(bucket * float(order("seconds_per_position") or 0))
        outputs = launch(stage, inputs, bucket)
        return run_out_of_memory if marked and order("fail") == "outputs" else outputs

    stage_class.launch = faulty_launch


def plant_in_worker():
    if order("start") == "crash":
        os._exit(3)
    if order("start") == "hang":
        subprocess.Popen(["sleep", "600"])  # as the compiler starts its workers
        ctypes.PyDLL(None).sleep(600)  # holds the GIL

    import torch

    from evenvox.engine.autoregressive.stages.decode_stage import DecodeStage
    from evenvox.engine.autoregressive.stages.seats import POSITION, PROMPT_LENGTH, SETTINGS
    from evenvox.engine.models.piper.audio_stage import AudioStage
    from evenvox.engine.models.piper.model import Piper
    from evenvox.engine.worker import loop as worker

    def load_too_much(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB.\nSee the documentation")

    if order("start") == "out_of_memory":
        Piper.__init__ = load_too_much

    speak, marked_seeds = Piper.speak, set()

    def noting_marks(model, segment):
        (marked_seeds.add if segment.speed == MARKED_SPEED else marked_seeds.discard)(segment.seed)
        return speak(model, segment)

    Piper.speak, worker.STUCK_BEATS = noting_marks, 3
    plant(AudioStage, lambda _, window: window.sentence.seed in marked_seeds, lambda _, window: window.heard.start)
    plant(
        DecodeStage,
        lambda stage, seat: MARKED_TOP_K in stage._seats[seat, SETTINGS].view("float32"),
        lambda stage, seat: stage._seats[seat, POSITION] - stage._seats[seat, PROMPT_LENGTH] > 200,
    )


def plant_in_front_end():
    from evenvox.engine.frontend import pool

    pool.LIVE_WAIT_SECONDS = 0.5


plant_by_role(plant_in_worker, plant_in_front_end, order)
