import subprocess
import sys
from types import SimpleNamespace

import torch

from evenvox.engine.models import prepare
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.loading import load_models
from support.voices import MEDIUM


def test_models_with_a_cache_load_last_and_get_even_shares_of_what_all_the_weights_leave(monkeypatch):
    runtime, taken = Runtime(Tuning()), []
    runtime._own_bytes = 1000
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: sum(taken))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (10**6, 10**6))

    def card(name, weights, has_cache=True):
        def load(runtime):
            taken.append(weights)
            taken.append(runtime.share_of_spare_bytes(headroom=50) if has_cache else 0)
            return taken[-1]

        return SimpleNamespace(architecture=name, bytes_before_cache=weights * has_cache, load=load)

    cards = [card("small", 50), card("large", 300), card("plain", 100, has_cache=False), card("middle", 200)]
    assert list(load_models(cards, runtime).items()) == [("plain", 0), ("large", 100), ("middle", 100), ("small", 100)]


def test_a_cpu_worker_for_piper_imports_nothing_that_only_front_ends_use():
    program = (
        "import sys, evenvox.engine.worker.process, evenvox.engine.worker.loop; "
        "from evenvox.engine.models import Source, open_card; "
        f"open_card({prepare(f'piper:{MEDIUM}')!r}); import evenvox.engine.models.piper.model; "
        "print({'pydantic', 'num2words'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
