"""The options of an utterance, the same on every interface."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evenvox.engine.errors import SpeechError

MAX_TEXT_CHARS = 1_000_000
MAX_VOLUME = 10

Name = Annotated[str, Field(max_length=200)]
Validated = TypeVar("Validated", bound=BaseModel)


class OwnOptions(BaseModel):
    """The options that only one family has. Each description says what is allowed, and is quoted in errors."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Options(BaseModel):
    """What every family takes. Any other field is for the chosen model, and is checked once that is known."""

    model_config = OwnOptions.model_config | ConfigDict(extra="allow")

    model: Name | None = Field(None, description="an id from /v1/models")
    voice: str | None = Field(None, max_length=2000, description="an id from /v1/audio/voices")
    speed: float = Field(1.0, ge=0.25, le=4, description="a number from 0.25 to 4")
    volume: float | None = Field(None, ge=0, le=MAX_VOLUME, description=f"a number from 0 to {MAX_VOLUME}")
    seed: int | None = Field(None, ge=-(2**63), lt=2**64, description="a 64-bit integer")
    sample_rate: int | None = Field(None, ge=8000, le=48000, description="an integer from 8000 to 48000")
    language: Name | None = Field(None, description="a language tag such as en-us or de")
    normalize: bool = Field(True, description="true or false")
    timestamps: bool = Field(False, description="true or false")
    lexicon: dict[Name, Name] | None = Field(
        None, max_length=1000, description="up to 1000 words and their respellings, of up to 200 characters each"
    )
    max_lead_seconds: float | None = Field(None, ge=0.1, le=3600, description="a number from 0.1 to 3600")
    idle_ms: int = Field(500, ge=0, le=60_000, description="an integer from 0 to 60000")
    stream: bool = Field(True, description="true, or false for whole-file work that nobody is listening to yet")

    @property
    def own(self) -> dict[str, Any]:
        """The other fields, for the model's `OwnOptions`."""
        return self.model_extra or {}


def check_length(chars: int) -> None:
    if chars > MAX_TEXT_CHARS:
        raise SpeechError("too_large", f"a request's text is limited to {MAX_TEXT_CHARS:,} characters", "text")


def not_a_field(name: str, fields: Iterable[str]) -> SpeechError:
    return SpeechError(
        "invalid_request", f"{name[:100]!r} is not a field; the fields are {', '.join(fields)}", name[:100]
    )


def validated(kind: type[Validated], fields: Mapping[str, Any]) -> Validated:
    """`fields` as a `kind`, or an error that names the first bad one and what is allowed."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        problem = error.errors(include_url=False, include_input=False)[0]
        name = str(problem["loc"][0]) if problem["loc"] else ""
        if name not in kind.model_fields:
            raise not_a_field(name, kind.model_fields) from None
        if problem["type"] == "missing":
            message = f"{name} is required: {kind.model_fields[name].description}"
        else:
            message = f"{name} must be {kind.model_fields[name].description}"
        raise SpeechError("invalid_request", message, name) from None
