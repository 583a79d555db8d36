"""Generated requests and conversations, the same on every run: none gets a 500, and none hangs."""

from contextlib import ExitStack

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from support.served import PATIENCE_SECONDS, Socket, wait_until_idle

SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)
OPERATIONS = [
    ("POST", "/v1/audio/speech"),
    ("POST", "/v1/text"),
    ("POST", "/tts/bytes"),
    ("GET", "/v1/tts"),
    ("POST", "/v1/speak"),
    ("POST", "/v1/text-to-speech/{voice_id}/with-timestamps"),
]
NAMES = ("model", "model_id", "voice", "spk", "language", "locale", "language_code")


@pytest.fixture(scope="module")
def schema(server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        yield schemathesis.openapi.from_url(f"{server.url}/openapi.json", timeout=PATIENCE_SECONDS)


@pytest.mark.parametrize("mode", GenerationMode)
@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_rest_answers_as_documented_and_never_with_a_500(schema, method, path, mode):
    @settings(SEEDED, max_examples=20)
    @given(schema[path][method].as_strategy(generation_mode=mode), st.booleans())
    def check(case, keeps_names):
        fields = case.query if method == "GET" else case.body
        if isinstance(fields, dict) and not keeps_names:  # a made-up name is refused before the rest is looked at
            for name in NAMES:
                fields.pop(name, None)
        if "{voice_id}" in path:
            case.path_parameters = {"voice_id": "alloy"}
        checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
        case.call_and_validate(checks=checks, timeout=PATIENCE_SECONDS)

    check()


TEXTS = st.sampled_from(["", "Hi.", "No, ", "[pause:0.2s]", "[pause:99s]", "<break", "```"]) | st.text(max_size=4)
GOOD_OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "text": TEXTS,
        "end": st.booleans(),
        "format": st.sampled_from(["pcm", "wav", "mulaw", "opus"]),
        "sample_rate": st.integers(8000, 48000),
        "speed": st.floats(2, 4),
        "idle_ms": st.integers(0, 5),
        "timestamps": st.booleans(),
        "stream": st.booleans(),
    },
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=3,
)
ANY_OPTIONS = st.dictionaries(st.sampled_from(["text", "end", "voice", "seed", "lexicon", "format", "x"]), JSON)
MALFORMED = st.sampled_from(
    [
        b"\0",
        "",
        "{",
        "[]",
        '{"type": "start", "speed": NaN}',
        '{"type": 1}',
        '{"type": "x"}',
        '{"type": "text", "text": "\\ud800"}',
    ]
)


class Conversation(RuleBasedStateMachine):
    """Sends ahead of the answers, so that frames cross. `_settle` then accounts for every frame that came."""

    def __init__(self, server):
        super().__init__()
        self._server, self._stack = server, ExitStack()
        self._connect()

    def _connect(self):
        self._socket = self._stack.enter_context(Socket(self._server))
        self._starts = self._malformed = 0

    @rule(options=GOOD_OPTIONS | ANY_OPTIONS)
    def start(self, options):
        self._socket.send("start", **options)
        self._starts += 1

    @rule(text=TEXTS)
    def text(self, text):
        self._socket.send("text", text=text)

    @rule(kind=st.sampled_from(["flush", "end", "cancel"]))
    def steer(self, kind):
        self._socket.send(kind)

    @rule(frame=MALFORMED)
    def malformed(self, frame):
        self._socket.connection.send(frame)
        self._malformed += 1

    @precondition(lambda self: self._starts)
    @rule()
    def speak_to_the_end(self):
        self._socket.send("start", text="Hi.", end=True, format="alaw")
        self._settle(lambda frame: frame.get("format") == "alaw")
        assert self._socket.hear().last["reason"] == "finished"

    @precondition(lambda self: self._starts)
    @rule()
    def vanish(self):
        self._stack.close()
        self._connect()

    def teardown(self):
        with self._stack:
            self._socket.send("start", model="the last")
            self._settle(lambda frame: "the last" in frame.get("message", ""))

    def _settle(self, is_last):
        speaking, outcomes = None, 0
        while isinstance(frame := self._socket.receive(), bytes) or not is_last(frame):
            kind = "audio" if isinstance(frame, bytes) else frame["type"]
            if kind == "error":
                assert frame["code"] != "internal"
                assert speaking in (None, frame["id"])
            else:
                assert (speaking is None) == (kind == "started"), kind
            speaking = frame["id"] if kind == "started" else None if kind in ("done", "error") else speaking
            outcomes += kind in ("done", "error")
        assert speaking is None
        # A malformed frame ends the open utterance, or has an error to itself.
        assert self._starts <= outcomes <= self._starts + self._malformed
        self._starts = self._malformed = 0


def test_every_start_has_one_outcome_whatever_the_order_of_frames(server):
    run_state_machine_as_test(
        lambda: Conversation(server), settings=settings(SEEDED, max_examples=25, stateful_step_count=20)
    )
    wait_until_idle(server)
