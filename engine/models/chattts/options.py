"""The options that only ChatTTS has. The sampling defaults are those of `Details`."""

from pydantic import Field

from evenvox.engine.options import Name, OwnOptions


class ChatTtsOptions(OwnOptions):
    temperature: float | None = Field(None, ge=0, le=2, description="a number from 0 to 2")
    top_p: float | None = Field(None, gt=0, le=1, description="a number above 0, up to 1")
    top_k: int | None = Field(None, ge=1, le=1024, description="an integer from 1 to 1024")
    repetition_penalty: float | None = Field(None, ge=1, le=2, description="a number from 1 to 2")
    min_tokens: int | None = Field(None, ge=0, le=1024, description="an integer from 0 to 1024")
    max_tokens: int | None = Field(None, ge=1, le=1024, description="an integer from 1 to 1024")
    prompt: Name | None = Field(None, description="up to 200 characters of style tags, such as [speed_5][oral_2]")
    refine_text: bool = Field(False, description="true or false")
