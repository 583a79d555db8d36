import pytest

from evenvox.engine.text import Dialect, TextStream

TEN = ("en", "zh", "de", "es", "fr", "it", "ja", "ko", "pt", "ru")


def read(pieces, own):
    stream, said = TextStream(Dialect(own, 300, may_be=TEN)), []
    for piece in pieces:
        stream.push(piece)
        said += iter(stream.pop, None)
    stream.flush()
    return " ".join(sentence.text for sentence in [*said, *iter(stream.pop, None)])


@pytest.mark.parametrize(
    ("own", "written", "spoken"),
    [
        ("en", "Ich habe am 3. Mai 5 Äpfel gekauft.", "Ich habe am dritten Mai fünf Äpfel gekauft."),
        ("zh", "Tengo 25 años. Piso 3.", "Tengo veinticinco años. Piso tres."),
        ("en", "Il y a 2 chats, and there are 3 dogs.", "Il y a deux chats, and there are three dogs."),
        ("en", "Ho 2 gatti e un cane.", "Ho due gatti e un cane."),
        ("en", "Eu tenho 3 gatos.", "Eu tenho três gatos."),
        ("en", "У меня 5 яблок.", "У меня 5 яблок."),
        ("en", "사과 5개를 샀어요.", "사과 5개를 샀어요."),
        ("zh", "50%の人が2個買いました。", "50パーセントの人が2個買いました。"),
        ("ko", "It is on page 5.", "It is on page five."),
        ("en", "Ich habe 2 Hunde. 我有3本书。", "Ich habe zwei Hunde. 我有三本书。"),
        ("en", "Los Angeles, Las Vegas and 2 more.", "Los Angeles, Las Vegas and two more."),
        ("en", "We saw 2 de la Renta gowns.", "We saw two de la Renta gowns."),
        ("en", "The word мир has 2 senses.", "The word мир has two senses."),
        ("en", "Ich habe 2 Hunde. [voice:other] Seite 3.", "Ich habe zwei Hunde. Seite drei."),
        ("en", "Es ist der [rate:0.5] 3. Mai.", "Es ist der dritte Mai."),
        ("en", 'Ich habe 2 <lang xml:lang="en">und das ist 3</lang>', "Ich habe zwei und das ist three"),
    ],
)
def test_a_clause_gets_the_rules_of_its_own_language_however_the_text_arrives(own, written, spoken):
    assert read([written], own) == read(written, own) == spoken
