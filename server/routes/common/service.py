"""What all the connections of a front end share."""

from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

from evenvox.engine.catalog import Catalog
from evenvox.engine.pool import WorkerPool
from evenvox.server.routes.common.callers import Callers


@dataclass(frozen=True)
class Service:
    catalog: Catalog
    pool: WorkerPool
    callers: Callers = field(default_factory=Callers)

    @staticmethod
    def of(connection: HTTPConnection) -> "Service":
        service: Service = connection.scope["state"]["service"]
        return service
