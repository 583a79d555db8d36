"""The work behind `evenvox say`: a text of any length in, audio and subtitle files out."""

from evenvox.server.commands.longform.recording import record
from evenvox.server.commands.longform.source import read_text
from evenvox.server.commands.longform.targets import Targets

__all__ = ["Targets", "read_text", "record"]
