from evenvox.engine.models.card import Card


class PolyglotCard(Card):
    """Its voices all speak all of its languages, and it guesses which a text is in unless it is told.

    So its narrator's `language` is None only if the request named none, and not when that is the voice's own.
    """
