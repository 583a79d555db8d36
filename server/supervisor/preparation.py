"""The slow part of reading the options: finding the GPUs, and fetching, converting and trying the models.

That takes torch and hundreds of megabytes, which neither a supervisor nor a front end should keep, so children do it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.models import prepare
from evenvox.engine.models.common.checkpoints import printable
from evenvox.engine.processes.companion import Companion, run_briefed
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.voices.shelf import Shelf
from evenvox.server.logs import configure_logging
from evenvox.server.supervisor.survey import Survey

Answer = TypeVar("Answer")


class Order(msgspec.Struct, frozen=True, kw_only=True):
    specs: list[str]
    voices: str | None
    seeded: bool
    fetching: bool
    lexicon: dict[str, str]
    json_logs: bool


class Prepared(msgspec.Struct, frozen=True):
    shelf: Shelf
    model_ids: list[str]
    clones: bool


def prepared(order: Order, survey: Survey) -> tuple[Prepared, list[Tuning]]:
    """The children's logs and progress bars go to our standard error. An interruption here ends them too."""
    with _asked(Survey.__module__, survey) as surveyor, _asked(__name__, order) as preparer:
        workers = _answer(surveyor, list[Tuning], "find the devices")  # first, or a mistake would wait for a download
        return _answer(preparer, Prepared, "prepare the models"), workers


@contextmanager
def _asked(module: str, question: object) -> Iterator[Companion]:
    child = Companion(module)
    try:
        child.tell(question)
        yield child
    except UnicodeEncodeError as error:
        raise SetupError(printable(f"{error.object} is not valid UTF-8: rename it")) from None
    finally:
        child.kill()
        child.socket.close()


def _answer(child: Companion, kind: type[Answer], job: str) -> Answer:
    answer: Answer | str = child.last_words(kind)
    if isinstance(answer, str):
        raise SetupError(f"cannot {job}: {answer}" if answer.startswith("it ended") else answer)
    return answer


def _prepare(order: Order) -> Prepared:
    from evenvox.engine.frontend.front_end import FrontEnd
    from evenvox.engine.voices.stocking import Opened, first_shelf

    configure_logging(order.json_logs)
    try:
        models = [prepare(spec, order.voices, order.seeded) for spec in order.specs]
        shelf = first_shelf(models, order.voices, order.fetching, opened := Opened())
        # Its faults are reported once, not by every front end.
        cards = FrontEnd(shelf, order.lexicon, opened=opened).follower.cards
    except SpeechError as error:
        raise SetupError(error.message) from error
    return Prepared(shelf, [card.id for card in cards if card.is_installed], any(card.clones for card in cards))


if __name__ == "__main__":
    run_briefed(Order, _prepare)
