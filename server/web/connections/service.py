"""What all the connections of a front end share."""

from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.server.web.connections.callers import Callers


@dataclass(frozen=True)
class Service:
    front_end: FrontEnd
    callers: Callers = field(default_factory=Callers)

    @staticmethod
    def of(connection: HTTPConnection) -> "Service":
        service: Service = connection.scope["state"]["service"]
        return service
