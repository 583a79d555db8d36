"""The speaking subset of OpenAI's Realtime protocol."""

import pytest
from openai import OpenAI
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter

from support.json_socket import audio_in, json_socket
from support.served import ENDLESS_TEXT, wait_until_idle
from support.voices import JOHN


def item(text, role="user"):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def create(text, **fields):
    return {"type": "response.create", "response": {"conversation": "none", "input": [item(text)], **fields}}


def update(**output):
    return {"type": "session.update", "session": {"type": "realtime", "audio": {"output": output}}}


@pytest.fixture
def realtime(server):
    with json_socket(server, "/v1/realtime?model=gpt-realtime-2.1-mini") as opened:
        assert opened.receive()["type"] == "session.created"
        yield opened


def test_openais_sdk_hears_a_conversations_text_in_events_of_its_own_types(server):
    with (
        OpenAI(base_url=f"{server.url}/v1", api_key="unused") as client,
        client.realtime.connect(model="gpt-realtime", websocket_connection_options={"proxy": None}) as connection,
    ):
        connection.session.update(session=update(voice="marin", speed=1.5)["session"])
        connection.conversation.item.create(item=item("Be brief.", role="system"))
        connection.conversation.item.create(item=item("Hello there."))
        connection.response.create()
        events = []
        while not events or events[-1]["type"] not in ("response.done", "error"):
            events.append(connection.recv().to_dict())
    typed = TypeAdapter(list[RealtimeServerEvent]).validate_python(events)
    assert typed[-1].response.status == "completed"
    assert typed[-1].response.output[0].content[0].transcript == "Hello there."
    assert len(audio_in(events, "delta")) > 2 * 24000 * 0.3


def test_a_response_overrides_the_sessions_output_for_itself_alone(realtime):
    realtime.send(update(voice={"id": JOHN}, format={"type": "audio/pcmu"}))
    assert realtime.receive()["session"]["audio"]["output"]["voice"] == JOHN
    for own, size in [({"format": {"type": "audio/pcm", "rate": 24000}}, 48000), ({}, 8000)]:
        realtime.send(create("[pause:1s]", audio={"output": own}))
        events = realtime.until("response.done")
        assert len(audio_in(events, "delta")) == size
        assert events[-1]["response"]["audio"]["output"]["voice"] == JOHN


def test_responses_overlap_and_cancel_ends_only_the_one_it_names(server, realtime):
    realtime.send(create(ENDLESS_TEXT, metadata={"context_id": "long"}))
    long = realtime.receive()["response"]
    assert long["metadata"] == {"context_id": "long"}
    realtime.send(create("Yes."))
    realtime.send({"type": "response.cancel", "response_id": long["id"]})
    done = [realtime.until("response.done")[-1]["response"] for _ in range(2)]
    assert {(each["id"] == long["id"], each["status"]) for each in done} == {(True, "cancelled"), (False, "completed")}
    wait_until_idle(server)
    realtime.send({"type": "response.cancel", "response_id": long["id"]})
    assert realtime.receive()["error"]["code"] == "response_cancel_not_active"


def test_cancel_without_an_id_ends_every_response(realtime):
    for event in (create(ENDLESS_TEXT), create(ENDLESS_TEXT), {"type": "response.cancel"}):
        realtime.send(event)
    assert [realtime.until("response.done")[-1]["response"]["status"] for _ in range(2)] == ["cancelled"] * 2


def test_a_disconnect_frees_the_work(server, realtime):
    realtime.send(create(ENDLESS_TEXT))
    assert "delta" in realtime.until("response.output_audio.delta")[-1]
    realtime.connection.close()
    wait_until_idle(server)


def test_a_failure_in_a_response_is_its_status(realtime):
    realtime.send(create("[pause:99s] Hi."))
    response = realtime.until("response.done")[-1]["response"]
    assert (response["status"], response["status_details"]["error"]["code"]) == ("failed", "invalid_request")


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (update(voice="nobody"), "unknown_voice"),
        (update(speed=9), "invalid_request"),
        (update(format={"type": "audio/opus"}), "invalid_request"),
        (create("Hi.", output_modalities=["text"]), "invalid_request"),
        (create(" "), "invalid_request"),
        ({"type": "response.create", "response": {"instructions": "Tell a joke."}}, "invalid_request"),
        ({"type": "conversation.item.create"}, "invalid_request"),
        ({"type": "input_audio_buffer.append", "audio": "AAAA"}, "invalid_request"),
        ({}, "invalid_request"),
    ],
)
def test_a_bad_event_gets_an_error_that_names_it_and_changes_nothing(realtime, event, code):
    realtime.send(event | {"event_id": "mine"})
    assert realtime.receive()["error"].items() >= {"code": code, "event_id": "mine"}.items()
    realtime.send(create("[pause:0.1s]"))
    assert realtime.until("response.done")[-1]["response"]["status"] == "completed"
