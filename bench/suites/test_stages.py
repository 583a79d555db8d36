"""One batch of each stage from launch to result, on the GPU if there is one. ChatTTS runs on seeded weights."""

from functools import cache

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from evenvox.engine.models import open_card, prepare
from evenvox.engine.processes.devices import plan_workers
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Model

STAGES = {"piper": ["text", "audio"], "chattts": ["prefill", "decode", "vocoder"]}


@cache
def model(family: str) -> Model:
    return open_card(prepare(family, seeded=True)).load(Runtime(plan_workers(["auto"], 1, Tuning())[0]))


@pytest.mark.parametrize("bucket", ["smallest", "largest"])
@pytest.mark.parametrize(("family", "name"), [(family, name) for family in STAGES for name in STAGES[family]])
def test_stage(benchmark: BenchmarkFixture, family: str, name: str, bucket: str) -> None:
    (stage,) = (stage for stage in model(family).stages if stage.name == name)
    size = benchmark.extra_info["size"] = stage.buckets.sizes[0 if bucket == "smallest" else -1]
    benchmark.group = f"{family} {name}"
    # Fresh inputs for each round, because a decode step moves its sequences on.
    benchmark.pedantic(stage.run, setup=lambda: ((stage.example(size), size), {}), rounds=10)  # type: ignore[no-untyped-call]
