"""The engine, as a route reaches it."""

from dataclasses import dataclass

from starlette.requests import HTTPConnection

from evenvox.engine.catalog import Catalog
from evenvox.engine.options import Options
from evenvox.engine.pool import WorkerPool
from evenvox.engine.utterance import Utterance
from evenvox.server.formats import KINDS, Format


@dataclass(frozen=True)
class Service:
    catalog: Catalog
    pool: WorkerPool

    @staticmethod
    def of(connection: HTTPConnection) -> "Service":
        service: Service = connection.scope["state"]["service"]
        return service

    def open(self, options: Options, audio_format: Format = "pcm") -> Utterance:
        """An utterance at a sample rate that the format can carry."""
        return Utterance(self.catalog, self.pool, options, KINDS[audio_format].rate_for)
