"""Audio formats on the wire."""

from evenvox.server.formats.encoding import Encoded, encoded, write_file
from evenvox.server.formats.kinds import KINDS, Format
from evenvox.server.formats.plain import header

__all__ = ["KINDS", "Encoded", "Format", "encoded", "header", "write_file"]
