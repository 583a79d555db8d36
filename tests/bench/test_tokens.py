import json
import shutil

import pytest
from tokenizers import ByteLevelBPETokenizer
from typer.testing import CliRunner

from evenvox.bench.cli import app
from evenvox.bench.tokens.figures import Figures, Work
from evenvox.engine.processes.tuning import Tuning
from support.sequences import Probe, llama_engine
from support.signals import snr_db


def tokens(*arguments):
    return CliRunner().invoke(app, ["tokens", "--device=cpu", *map(str, arguments)])


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    from transformers import LlamaConfig, LlamaForCausalLM

    folder = tmp_path_factory.mktemp("llama")
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = LlamaConfig(**sizes, num_hidden_layers=2, vocab_size=300, max_position_embeddings=64)
    LlamaForCausalLM(config).save_pretrained(folder)
    return f"--model=llama:{folder}"


def test_the_figures_follow_from_the_tokens_times():
    figures = Figures.of("ours", Work(2, 10, 3), [[0.1, 0.2, 0.3], [0.3, 0.4, 2.0]], 2**30, floor_seconds=0.5)
    rates = figures.requests_per_second, figures.output_tokens_per_second, figures.total_tokens_per_second
    assert (rates, figures.share_of_floor) == ((1, 3, 13), 0.25)
    assert figures.first_token_ms == pytest.approx({"min": 100, "mean": 200, "max": 300})
    assert figures.per_token_ms["p50"] == pytest.approx(100)


def test_every_point_of_the_grid_makes_all_its_tokens_in_our_engine_and_in_the_peer(tiny, tmp_path):
    grid = "--batch=1,20", "--prompt=40", "--output=24"
    run = tokens(tiny, *grid, "--weights=int4", "--kv-cache=int8", "--json", tmp_path / "tokens.json")
    assert run.exit_code == 0, run.output
    rows = json.loads((tmp_path / "tokens.json").read_text())
    assert [(row["engine"][:7], row["batch"]) for row in rows] == [
        (engine, batch) for engine in ("transfo", "Evenvox") for batch in (1, 20)
    ]
    assert [row["output_tokens_per_second"] / row["requests_per_second"] for row in rows] == pytest.approx([24] * 4)


def test_four_bit_weights_are_calibrated_once_and_come_nearer_to_full_precision(tiny, tmp_path, monkeypatch, capsys):
    def hidden(weights):
        probe = Probe(llama_engine(folder, Tuning(weights=weights), 64, 256))
        return probe.run([probe.engine.single(tokenizer.encode("It was the best of times, " * 2).ids)], 1)[0][1]

    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path))
    folder, tokenizer = shutil.copytree(tiny.partition(":")[2], tmp_path / "llama"), ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([], show_progress=False)
    full, plain = hidden("full"), hidden("int4")
    assert "not calibrated" in capsys.readouterr().err
    tokenizer.save(str(folder / "tokenizer.json"))
    first, second = hidden("int4"), hidden("int4")
    assert capsys.readouterr().err.count("Calibrating") == 1
    assert first.equal(second)
    assert snr_db(first, full) > snr_db(plain, full) + 2


def test_bad_input_gets_one_line_that_names_the_cause(tiny, tmp_path):
    for arguments, cause in [
        ((), "either --model or --shape"),
        (("--model=gpt2",), "llama:REPO_OR_FOLDER"),
        ((f"--model=llama:{tmp_path}",), "config.json"),
        ((tiny, "--batch=0"), "--batch takes whole numbers"),
        ((tiny, "--prompt=60", "--output=5"), "holds 64 tokens, not 65"),
    ]:
        run = tokens(*arguments)
        assert (run.exit_code, run.stderr.count("\n"), cause in run.stderr) == (1, 1, True), run.output
