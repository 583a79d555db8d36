"""The smallest family: a tone that lasts 50 ms for each letter."""

from pydantic import Field

from evenvox.engine.models import Family
from evenvox.engine.options import OwnOptions


class ToneOptions(OwnOptions):
    pitch: int = Field(440, ge=100, le=2000, description="an integer from 100 to 2000, in hertz")


FAMILY = Family("tones.card:prepare", "tones.card:ToneCard", ToneOptions)
