"""Audio formats on the wire."""

from evenvox.server.formats.encoding import Encoded, encoded
from evenvox.server.formats.files import write_file
from evenvox.server.formats.kinds import KINDS, Format, check_bit_rate
from evenvox.server.formats.threads import CODEC_THREADS

__all__ = ["CODEC_THREADS", "KINDS", "Encoded", "Format", "check_bit_rate", "encoded", "write_file"]
