"""An utterance's entries in the ledger, one for each architecture that it has used."""

from evenvox.engine.frontend.ledger import Account, Ledger, Ticket
from evenvox.engine.models.card import Card


class Tickets(dict[str, Ticket]):
    def __init__(self, ledger: Ledger, account: Account) -> None:
        self._ledger, self._account = ledger, account

    def of(self, card: Card) -> Ticket:
        if (model := card.architecture) not in self:
            self[model] = Ticket(self._ledger, model, self._account)
        return self[model]
