"""Audio formats on the wire."""

from evenvox.server.formats.encoding import Encoded, encoded
from evenvox.server.formats.files import FileWriter, write_file
from evenvox.server.formats.kinds import KINDS, Format
from evenvox.server.formats.plain import header
from evenvox.server.formats.threads import CODEC_THREADS

__all__ = ["CODEC_THREADS", "KINDS", "Encoded", "FileWriter", "Format", "encoded", "header", "write_file"]
