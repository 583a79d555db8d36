"""Text to audio. `Synthesizer` is the way in for programs that want no server."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenvox.engine.synthesizer import Synthesizer

__all__ = ["Synthesizer"]


def __getattr__(name: str) -> Any:
    # Imported on first use, because the command line imports this package too, and must start quickly.
    if name not in __all__:
        raise AttributeError(name)
    from evenvox.engine.synthesizer import Synthesizer

    return Synthesizer
