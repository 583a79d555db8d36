"""The voices that speak in one utterance: the request's own, and those that its text calls for."""

from dataclasses import dataclass, replace
from functools import cached_property

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog, code_of, dialect_of
from evenvox.engine.models.card import Card, Narrator
from evenvox.engine.options import Options, validated
from evenvox.engine.text import Dialect, Direction, TextStream

MAX_ROLES = 100


@dataclass(frozen=True, slots=True, eq=False)
class Role:
    """One voice in one language. It keeps its narrator, and so its sound, from turn to turn."""

    card: Card
    narrator: Narrator
    dialect: Dialect
    options: Options
    """Those of a request for it alone."""


class Cast:
    def __init__(self, catalog: Catalog, lead: Role) -> None:
        self._catalog, self.lead = catalog, lead
        self.roles: dict[tuple[str | None, str | None], Role] = {(None, None): lead}
        """By the voice and language of a `Direction`."""

    @classmethod
    def open(cls, catalog: Catalog, options: Options) -> tuple["Cast", TextStream]:
        """With the stream of the request's text, each of whose sentences has a `role`."""
        card, narrator, text = catalog.open(options)
        cast = cls(catalog, Role(card, narrator, text.casting.usual, options))
        text.casting.find = lambda direction: cast.role(direction).dialect
        return cast, text

    def role(self, direction: Direction) -> Role:
        if not (role := self.roles.get(key := (direction.voice, direction.language))):
            try:
                role = self.roles[key] = self._choose(*key)
            except SpeechError as error:
                raise SpeechError(error.code, f"in the text, {error.message}", "text") from None
        return role

    def recast(self, absent: Role) -> Role:
        """Once its voice has been fetched."""
        card, narrator = self._catalog.choose(absent.options)
        present = replace(absent, card=card, narrator=narrator)
        self.roles |= {key: present for key, role in self.roles.items() if role is absent}
        self._by_meaning.update({key: present for key, role in self._by_meaning.items() if role is absent})
        return present

    @cached_property
    def _lead_voice(self) -> str:
        return self._catalog.find_voice(self.lead.options)[1]

    @cached_property
    def _by_meaning(self) -> dict[tuple[str, str, str, bool], Role]:
        return {_meaning(self._lead_voice, self.lead.dialect): self.lead}

    def _choose(self, voice: str | None, language: str | None) -> Role:
        lead = self.lead
        if len(self.roles) > MAX_ROLES:
            raise SpeechError("invalid_request", f"tags name more than {MAX_ROLES} voices and languages")
        card, name = (lead.card, self._lead_voice) if voice is None else self._find(voice, language)
        # The request's language is for its other voices too, unless it is simply that of its own.
        is_lead = (card.id, name) == (lead.card.id, self._lead_voice)
        if is_lead or code_of(lead.dialect.language) != code_of(lead.card.language_of(self._lead_voice)):
            language = language or lead.options.language
        given = {field: getattr(lead.options, field) for field in Options.model_fields.keys() - {"lexicon"}}
        own = {field: value for field, value in lead.options.own.items() if field in card.own_options.model_fields}
        options = validated(Options, given | own | {"model": card.id, "voice": name, "language": language})
        card, name, settled = self._catalog.settle(options)
        dialect = dialect_of(card, name, settled)
        if (meaning := _meaning(name, dialect)) not in self._by_meaning:
            self._by_meaning[meaning] = Role(card, card.narrator(name, settled), dialect, options)
        return self._by_meaning[meaning]

    def _find(self, voice: str, language: str | None) -> tuple[Card, str]:
        """In the request's model if that has it, and otherwise in any."""
        if not voice:
            hint = validated(Options, {"language": language})
            return self._catalog.find_voice(self._catalog.with_language_as_hint(hint))
        try:
            return self._catalog.find_voice(validated(Options, {"model": self.lead.options.model, "voice": voice}))
        except SpeechError:
            return self._catalog.find_voice(validated(Options, {"voice": voice}))


def _meaning(voice: str, dialect: Dialect) -> tuple[str, str, str, bool]:
    return dialect.model, voice, dialect.language, bool(dialect.may_be)
