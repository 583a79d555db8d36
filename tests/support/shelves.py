from evenvox.engine.models import open_card, prepare
from evenvox.engine.voices.stocking import first_shelf


def shelf_of(spec, folder, seeded=False):
    return first_shelf([prepare(spec, str(folder), seeded)], str(folder))


def card_among(spec, folder, seeded=False):
    return open_card(shelf_of(spec, folder, seeded).models[0])


def the_problem(spec, folder, seeded=False):
    """The one line that a server logs for the folder."""
    (line,) = set(shelf_of(spec, folder, seeded).problems.values())
    assert "\n" not in line
    return line
