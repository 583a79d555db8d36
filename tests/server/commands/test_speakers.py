import httpx

from evenvox.server.commands.say import speakers


def test_a_server_with_a_gpu_is_sent_long_blocks(server, monkeypatch):
    def block_chars():
        with speakers.server_at(server.url, None, 10**6) as speaker:
            return speaker.block_chars({}, 10**6)

    assert httpx.get(f"{server.url}/health").headers["X-Device"] == "cpu"
    assert block_chars() == speakers.BLOCK_CHARS
    monkeypatch.setattr(httpx, "get", lambda *_, **__: httpx.Response(200, headers={"X-Device": "gpu"}))
    assert block_chars() > 100 * speakers.BLOCK_CHARS
