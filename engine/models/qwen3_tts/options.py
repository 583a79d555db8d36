"""The options that Qwen3-TTS has. The samplers' defaults are the checkpoint's, and the makers' names are kept."""

from typing import Annotated

from pydantic import Field

from evenvox.engine.options import OwnOptions

Temperature = Annotated[float | None, Field(ge=0, le=2, description="a number from 0 to 2")]
TopP = Annotated[float | None, Field(gt=0, le=1, description="a number above 0, up to 1")]
TopK = Annotated[int | None, Field(ge=1, le=1024, description="an integer from 1 to 1024")]


class Qwen3TtsOptions(OwnOptions):
    temperature: Temperature = None
    top_p: TopP = None
    top_k: TopK = None
    repetition_penalty: float | None = Field(None, ge=1, le=2, description="a number from 1 to 2")
    subtalker_temperature: Temperature = None
    subtalker_top_p: TopP = None
    subtalker_top_k: TopK = None
    min_tokens: int | None = Field(None, ge=0, le=1024, description="an integer from 0 to 1024")
    max_tokens: int | None = Field(None, ge=2, le=1024, description="an integer from 2 to 1024")
    whole_text: bool | None = Field(None, description="true, or false to feed a sentence in a token a frame")


class InstructedOptions(Qwen3TtsOptions):
    """Of the checkpoints that were trained to follow instructions."""

    instructions: str | None = Field(None, max_length=4096, description="a style or a voice, in up to 4096 characters")
