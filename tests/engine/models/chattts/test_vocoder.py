"""The incremental vocoder equals the `chattts` package's whole decoding, however a stream is cut and batched."""

from functools import partial
from itertools import accumulate, pairwise, zip_longest

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from evenvox.engine.kernels import grains, history, triton_grains, triton_history
from evenvox.engine.kernels.layers import LayerNorm
from evenvox.engine.models.chattts.vocoder import Codes, VocoderStage
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support.chattts import checkpoint, oracle
from support.signals import samples, snr_db

SLOTS = 4
SAMPLES_PER_CODE = 512
EXACT_DB = 70  # rounding to 16 bits leaves about 73

HIDDEN = torch.randn(300, 768, generator=torch.Generator().manual_seed(0))
POISON = 0  # the row that padding and flushes read too
HIDDEN[POISON] = torch.nan


def warmed_up(decoder, vocos, tuning):
    runtime = Runtime(tuning)
    stage = VocoderStage(decoder, vocos, SLOTS, runtime)
    stage.warm_up(HIDDEN.to(runtime.device, runtime.half))
    return stage


@pytest.fixture(scope="module")
def stage():
    parts = (load_file(checkpoint() / "asset" / f"{name}.safetensors") for name in ("Decoder", "Vocos"))
    return warmed_up(*parts, Tuning())


def stream(slot, *counts):
    """Pieces of so many codes each, from rows in no order."""
    rows = 1 + np.random.default_rng([slot, *counts]).permutation(len(HIDDEN) - 1)
    cuts = pairwise(accumulate(counts, initial=0))
    *pieces, final = (Codes(slot, rows[:end], start, last=False) for start, end in cuts)
    return [*pieces, final._replace(last=True)]


def run(stage, pieces):
    size = sum(map(stage.size, pieces))
    return stage.run(pieces, min(bucket for bucket in stage.sizes if bucket >= size))


def vocoded(stage, *streams):
    """Each stream's audio, when every batch takes the next piece from all that have one."""
    audio = {pieces[0].slot: b"" for pieces in streams}
    for turn in zip_longest(*streams):
        batch = [piece for piece in turn if piece]
        for piece, pcm in zip(batch, run(stage, batch), strict=True):
            audio[piece.slot] += pcm.tobytes()
    return [samples(pcm) for pcm in audio.values()]


def whole(pieces):
    hidden = HIDDEN[pieces[-1].rows]
    return oracle()._decode_to_wavs([hidden], use_decoder=True)[0]


@pytest.mark.parametrize("codes", [1, 2, 52, 53, 200])
def test_one_piece_equals_whole_decoding(stage, codes):
    pieces = stream(0, codes)
    assert snr_db(*vocoded(stage, pieces), whole(pieces)) > EXACT_DB


@pytest.mark.parametrize("counts", [(1, 0), (53, 1, 1, 2, 5, 6, 7, 16, 3), (3, 1, 1, 1, 20, 48, 0)])
def test_any_cutting_equals_whole_decoding(stage, counts):
    pieces = stream(SLOTS - 1, *counts)
    assert snr_db(*vocoded(stage, pieces), whole(pieces)) > EXACT_DB


def test_batch_mates_change_nothing(stage):
    streams = [stream(2, 30, 1, 40, 2), stream(0, 1), stream(3, 2, 60, 0), stream(1, 55, 3, 4, 1, 9)]
    for audio, pieces in zip(vocoded(stage, *streams), streams, strict=True):
        assert snr_db(audio, whole(pieces)) > EXACT_DB


def test_audio_trails_the_input_by_the_look_ahead(stage):
    assert stage.look_ahead == 52
    lengths = [len(*run(stage, [piece])) for piece in stream(0, 52, 1, 4, 0)[:-1]]
    assert lengths == [0, SAMPLES_PER_CODE, 4 * SAMPLES_PER_CODE]


def test_a_hurried_piece_gives_samples_early_and_spoils_none_of_the_later_ones(stage):
    first, second, last = pieces = stream(0, stage.short_look_ahead + 6, 5, 40)
    early = [samples(run(stage, [piece._replace(hurried=True)])[0].tobytes()) for piece in (first, second)]
    assert stage.short_look_ahead <= 32
    assert [len(each) for each in early] == [6 * SAMPLES_PER_CODE, 11 * SAMPLES_PER_CODE]
    expected = whole(pieces)
    assert all(snr_db(each, expected[: len(each)]) > 60 for each in early)
    assert snr_db(*vocoded(stage, [last]), expected) > EXACT_DB


def test_a_stream_without_codes_has_no_audio(stage):
    assert len(*vocoded(stage, stream(0, 0))) == 0


def test_the_longest_last_piece_fits_a_bucket(stage):
    piece = Codes(0, np.zeros(stage.max_codes, np.int64), before=0, last=True)
    assert stage.max_codes > stage.look_ahead
    assert stage.size(piece) <= stage.buckets.largest


def test_nans_reach_neither_batch_mates_nor_the_next_user_of_the_slot(stage):
    poisoned = [Codes(slot, np.full(60, POISON), before=0, last=False) for slot in (0, 2)]
    mate, successor = stream(1, 8, 3), stream(0, 1, 2, 4)
    _, audio, _ = vocoded(stage, poisoned[:1], mate, poisoned[1:])
    assert snr_db(audio, whole(mate)) > EXACT_DB
    assert snr_db(*vocoded(stage, successor), whole(successor)) > EXACT_DB


def test_padding_leaves_a_waiting_stream_alone(stage):
    waiting = stream(0, 20, 5)
    run(stage, waiting[:1])
    run(stage, stream(1, 1, 1)[:1])
    assert snr_db(*vocoded(stage, waiting[1:]), whole(waiting)) > EXACT_DB


def retried(stage, *streams):
    """As `vocoded`, but each batch is lost after it has run, with another behind it, and is tried again in parts."""
    audio, bystander = {pieces[0].slot: b"" for pieces in streams}, stream(3, 4)
    for turn in zip_longest(*streams):
        batch = [piece for piece in turn if piece]
        with stage.lane.active():
            for lost in (batch, bystander):
                stage.launch(lost, stage.sizes[-1])
        for piece in batch:
            audio[piece.slot] += run(stage, [piece])[0].tobytes()
    return [samples(pcm) for pcm in audio.values()]


def test_a_batch_that_is_retried_after_it_has_run_gives_the_same_audio(stage):
    streams = [stream(0, 60, 70, 1, 30, 0), stream(2, 3, 55, 4)]
    for audio, pieces in zip(retried(stage, *streams), streams, strict=True):
        assert snr_db(audio, whole(pieces)) > EXACT_DB


def test_only_a_retry_runs_codes_again(stage, monkeypatch):
    monkeypatch.setattr(stage, "_rewind", None)
    for pieces in (stream(0, 5, 1, 0), stream(0, 7, 2)):
        assert snr_db(*vocoded(stage, pieces), whole(pieces)) > EXACT_DB


@pytest.mark.parametrize(("channels", "span", "dilation"), [(512, 12, 2), (104, 6, 1), (384, 2, 1)])
def test_the_history_kernels_equal_the_plain_ones(channels, span, dilation):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    draw = partial(torch.randn, device=device)
    pieces = np.array([(2, 0, 20, 20), (0, 7, 8, 8), (3, 31, 40, 32)], np.int32)
    timeline, x = torch.from_numpy(history.timeline_of(pieces, 32)).to(device), draw(32, channels)
    rings = draw(SLOTS * span + 1, channels).half()
    actual, expected = (history.History(rings.clone(), span, dilation, timeline.new_full([1], 3)) for _ in range(2))
    assert torch.equal(triton_history.spread(actual, x, timeline), history.spread(expected, x, timeline))
    if channels == 512:
        by = history.Filter(draw(7, channels), draw(channels), LayerNorm(*draw(2, channels)), draw(channels))
        outputs = triton_history.filtered(actual, x, timeline, by), history.filtered(expected, x, timeline, by)
        assert all(snr_db(ours.cpu(), plain.cpu()) > 70 for ours, plain in zip(*outputs, strict=True))
    triton_history.remember(actual, x, timeline)
    history.remember(expected, x, timeline)
    assert torch.equal(actual.rings[:-1], expected.rings[:-1])


def test_the_inverse_transforms_kernels_equal_the_plain_ones():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    polar = 3 * torch.randn(5, 2 * 520, device=device)
    assert snr_db(*(each.rectangular(polar, torch.half).cpu() for each in (triton_grains, grains))) > 70
    pieces = np.array([(2, 0, 6, 4), (0, 7, 9, 9)], np.int32)
    timeline, x = torch.from_numpy(history.timeline_of(pieces, 8)).to(device), torch.randn(8, 64, device=device).half()
    past = history.History(torch.randn(SLOTS * 3 + 1, 64).to(x), 3, 1, timeline.new_zeros(1))
    power = 0.5 + torch.rand(4, 16, device=device)
    ours, plain = (each.overlap_add(past, x, timeline, power).int() for each in (triton_grains, grains))
    assert (ours - plain).abs().max() <= 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("compiled", [True, False])
def test_the_gpu_equals_the_cpu_to_half_precision(compiled):
    from evenvox.engine.models.chattts.seeded import Seeded

    parts = [Seeded().tensors(name) for name in ("decoder", "vocos")]
    cpu, gpu = warmed_up(*parts, Tuning()), warmed_up(*parts, Tuning("cuda:0", compile=compiled))
    streams = [stream(2, 30, 1, 40, 2), stream(0, 1), stream(3, 2, 60, 0), stream(1, 120, 3, 4, 1, 9)]
    for actual, expected in zip(vocoded(gpu, *streams), vocoded(cpu, *streams), strict=True):
        assert snr_db(actual, expected) > 40
    assert snr_db(*retried(gpu, streams[3]), expected) > 40
