"""The engine on real weights with grouped-query attention, against transformers."""

import pytest
import torch

from evenvox.engine import metrics
from evenvox.engine.autoregressive import Embedding, Engine, LinearHead, Llama, Sampling, engine
from evenvox.engine.errors import SetupError
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.messages import Done, Segment, Timing
from evenvox.engine.models.common.llama_layout import llama_shapes
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.batcher import speak_together
from support.sequences import Probe, smol_engine, smol_folder
from support.signals import snr_db

END_TOKEN = 2
MOST_TOKENS = 30
QUESTIONS = ["What is the capital of France?", "Write a poem about rain on a tin roof.", "Count from one to twenty."]


class Greedy:
    sample_rate = 1

    def __init__(self, max_length, cache_cells):
        self.engine = smol_engine(Tuning(), max_length, cache_cells)
        [self.head] = self.engine.decoders
        self.stages = self.engine.stages

    def speak(self, segment):
        prompt, end = self.engine.single(segment.tokens), END_TOKEN
        with self.engine.sequence(prompt, self.head, Sampling(temperature=0), end_token=end, expected=1) as sequence:
            yield from self.engine.extend(sequence, MOST_TOKENS)
        yield Timing(sequence.output()[:, 0].tolist() + [end] * sequence.ended)

    def answers(self, prompts):
        events = speak_together(self, [Segment(0, "llama", prompt) for prompt in prompts])
        assert all(last == Done() for _, last in events)
        assert self.engine.cache.pool.used == 0
        return [answer.token_ends for answer, _ in events]


@pytest.fixture(scope="module")
def conversations():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(smol_folder())
    model = AutoModelForCausalLM.from_pretrained(smol_folder(), dtype=torch.float32)
    prompts = [
        tokenizer.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True)["input_ids"]
        for question in QUESTIONS
    ]
    answers = [
        model.generate(torch.tensor([prompt]), max_new_tokens=MOST_TOKENS, do_sample=False)[0, len(prompt) :].tolist()
        for prompt in prompts
    ]
    assert len(answers[0]) < MOST_TOKENS == len(answers[1])  # one ends by itself, one at the limit
    return prompts, answers


def test_a_batch_gives_the_greedy_tokens_of_transformers(conversations):
    prompts, answers = conversations
    assert Greedy(max_length=96, cache_cells=1024).answers(prompts) == answers


@pytest.mark.parametrize(
    "change",
    [
        {"rope_scaling": {"type": "linear"}},
        {"attention_bias": True},
        {"mlp_bias": True},
        {"hidden_act": "gelu"},
        {"head_dim": 100},
        {"model_type": "granite"},
        {"sliding_window": 4},
        {"rope_parameters": {"partial_rotary_factor": 0.5}},
    ],
)
def test_a_variant_that_would_be_computed_wrongly_is_refused(change):
    with pytest.raises(SetupError, match="not supported"):
        tiny_llama(change)


@pytest.mark.parametrize("name", ["layers.0.self_attn.q_norm.weight", "layers.0.mlp.up_proj.bias", "layers.1.x"])
def test_a_tensor_that_would_be_ignored_is_refused_by_name(name):
    with pytest.raises(SetupError, match=f"not supported: {name}"):
        tiny_llama({}, name)


def test_stored_rotary_frequencies_are_no_obstacle():
    assert len(tiny_llama({}, "layers.0.self_attn.rotary_emb.inv_freq", "rotary_emb.inv_freq").layers) == 1


def tiny_llama(change, *extra):
    config = {"hidden_size": 32, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    config |= {"max_position_embeddings": 8, "vocab_size": 4}
    tensors = {name: torch.ones(shape) for name, shape in (llama_shapes(config) | dict.fromkeys(extra, 16)).items()}
    runtime = Runtime(Tuning())
    return Llama(config | change, Weights(tensors, runtime.device), 8, runtime)


def test_chunked_prefill_and_preemption_change_no_token(conversations, monkeypatch):
    monkeypatch.setattr(engine, "MAX_CHUNK", 20)
    prompts, answers = conversations
    before = metrics.PREEMPTIONS._value.get()
    assert Greedy(max_length=96, cache_cells=5 * 32).answers([prompts[1]] * 2 + prompts) == [answers[1]] * 2 + answers
    assert metrics.PREEMPTIONS._value.get() > before


def test_timing_the_stages_again_between_segments_changes_no_token(conversations):
    (prompt, *_), (answer, *_) = conversations
    model = Greedy(max_length=96, cache_cells=5 * 32)
    assert model.answers([prompt]) == [answer]
    for stage in model.stages:
        stage.run(stage.example(stage.buckets.sizes[0]), stage.buckets.sizes[0])
    assert model.answers([prompt]) == [answer]


def test_llama_3s_rotary_scaling_gives_the_hidden_states_of_transformers():
    from transformers import LlamaConfig, LlamaModel

    torch.manual_seed(0)
    rope = {"rope_type": "llama3", "rope_theta": 1e4, "factor": 8.0, "original_max_position_embeddings": 64}
    rope |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 2}
    config = LlamaConfig(**sizes, vocab_size=700, rope_parameters=rope, initializer_range=0.2)
    model, runtime, tokens = LlamaModel(config).requires_grad_(False), Runtime(Tuning()), torch.randint(700, (200,))
    llama = Llama(config.to_dict(), Weights(model.state_dict(), runtime.device), 256, runtime)
    table = model.embed_tokens.weight
    probe = Probe(Engine(llama, Embedding(table, runtime), [LinearHead("decode", table[None], (0,))], runtime, 512))
    [(_, hidden)] = probe.run([probe.engine.single(tokens.tolist())], 1)
    assert snr_db(hidden, model(tokens[None]).last_hidden_state[0]) > 80
