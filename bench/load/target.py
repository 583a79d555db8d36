"""The server under test, and what every request asks of it."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, urlsplit

from evenvox.bench.errors import BenchError
from evenvox.bench.load.apis import Api

Options = dict[str, Any]
Text = str | list[str]
"""Whole, or in pieces that are sent one straight after another."""


@dataclass(frozen=True)
class Target:
    url: str
    api: Api = Api.WEBSOCKET
    options: Options = field(default_factory=dict)
    """Sent with every request."""
    api_key: str | None = field(default=None, repr=False)
    timeout_seconds: float = 30.0
    """A request that has not ended by then counts as an error."""
    wyoming_port: int | None = None
    device: str = "auto"
    """Where the in-process API runs."""

    def __post_init__(self) -> None:
        try:
            valid = self.address.scheme in ("http", "https") and self.address.hostname and self.port
        except ValueError:
            valid = False
        if not valid:
            raise BenchError(f"The URL must look like http://HOST:PORT, not {self.url!r}")
        if self.options.keys() & {"format", "response_format"}:
            raise BenchError("The format is chosen with --api, as in --api openai-mp3")
        if lost := [name for name in self.options if not self.api.carries(name)]:
            raise BenchError(f"The {self.api} protocol cannot carry {', '.join(lost)}")
        if self.api == Api.WYOMING and not self.wyoming_port:
            raise BenchError("Wyoming has a port of its own: give --wyoming-port")

    @property
    def root(self) -> str:
        """The URL without the route, which OpenAI's users are used to including in part or whole."""
        return self.url.rstrip("/").removesuffix("/audio/speech").removesuffix("/v1")

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.root)

    @property
    def secure(self) -> bool:
        return self.address.scheme == "https"

    @property
    def port(self) -> int:
        return self.address.port or (443 if self.secure else 80)

    @property
    def auth_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}

    def request_head(self, method: str, route: str, headers: dict[str, str]) -> bytes:
        """An HTTP request's first line and headers, without the blank line that ends them."""
        address = self.address
        fields = {"Host": address.netloc, **self.auth_headers, **headers}
        lines = [f"{method} {address.path}{route} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items())]
        return "".join(f"{line}\r\n" for line in lines).encode()
