"""What the requests of a run say, and in which voices."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from evenvox.bench.load import tagged, texts
from evenvox.bench.load.sentences import sentence
from evenvox.bench.load.target import Options, Text

BOOK_WORDS = 100_000
_PIECE_CHARS = 4  # about a language model's token


class Input(StrEnum):
    SENTENCE = "sentence"
    PROSE = "prose"
    REPLY = "reply"
    WORD = "word"
    RUN_ON = "run-on"
    MARKDOWN = "markdown"
    SSML = "ssml"
    DIALOGUE = "dialogue"
    STRETCHED = "stretched"
    FOREIGN = "foreign"
    TENTH = "tenth"
    BOOK = "book"
    PLAY = "play"
    EPUB = "epub"
    """The book, which only `evenvox say` takes as such a file."""

    @property
    def is_book(self) -> bool:
        return self in (Input.TENTH, Input.BOOK, Input.PLAY, Input.EPUB)


_WRITERS: dict[Input, Callable[[int, int], str]] = {
    Input.SENTENCE: sentence,
    Input.PROSE: texts.prose,
    Input.REPLY: texts.reply,
    Input.WORD: texts.word,
    Input.RUN_ON: texts.run_on,
    Input.SSML: tagged.ssml,
    Input.STRETCHED: tagged.stretched,
    Input.FOREIGN: tagged.foreign,
}


@dataclass(frozen=True)
class Script:
    input: Input = Input.SENTENCE
    seed: int = 0
    cast: tuple[Options, ...] = ({},)
    """Options that the requests take in turn, over the target's."""
    book_words: int = BOOK_WORDS
    voices: tuple[str, ...] = ("alloy", "echo", "nova")
    """Those that a text's tags name. Every server answers to OpenAI's."""

    def text(self, number: int) -> Text:
        if self.input is Input.DIALOGUE:
            return tagged.dialogue(number, self.seed, self.voices)
        if self.input is Input.PLAY:
            return tagged.play(self.book_words, self.seed, self.voices)
        if self.input.is_book:
            return texts.book(self.book_words // (10 if self.input is Input.TENTH else 1), self.seed)
        if self.input is Input.MARKDOWN:
            whole = texts.markdown(number, self.seed)
            return [whole[start : start + _PIECE_CHARS] for start in range(0, len(whole), _PIECE_CHARS)]
        return _WRITERS[self.input](number, self.seed)

    def options(self, number: int) -> Options:
        return self.cast[number % len(self.cast)]
