from unittest.mock import patch

from evenvox.engine.frontend.catalog import Catalog
from support import kokoro


def test_a_gpus_front_end_warms_up_one_voice_of_each_language():
    card = kokoro.card(seeded=True)
    with patch.object(card, "narrator", wraps=card.narrator) as narrator:
        Catalog([card], None).warm_up_every_language(card)
    warmed = sorted(card.language_of(call.args[0]) for call in narrator.call_args_list)
    assert len(warmed) > 1
    assert warmed == sorted({*map(card.language_of, card.voices)})
