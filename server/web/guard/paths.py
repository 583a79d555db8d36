"""Tells a request's route from its path, ahead of the router."""

from collections.abc import Sequence

from fastapi.routing import iter_route_contexts
from starlette.routing import BaseRoute, compile_path

OTHER = "other"


class Paths:
    def __init__(self, routes: Sequence[BaseRoute]) -> None:
        paths = dict.fromkeys(route.path for route in iter_route_contexts(routes) if route.path)
        self._fixed = {path for path in paths if "{" not in path}
        self._patterns = {path: compile_path(path)[0] for path in paths if "{" in path}

    def match(self, path: str) -> tuple[str, dict[str, str]]:
        """The route as it was declared, which holds none of the client's own text, and its parameters."""
        if path in self._fixed:
            return path, {}
        for route, pattern in self._patterns.items():
            if found := pattern.match(path):
                return route, found.groupdict()
        return OTHER, {}
