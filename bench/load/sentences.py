"""Distinct English sentences of 8 to 25 words, so that no cache can answer for the model."""

import math
import random


def _choices(text: str) -> tuple[str, ...]:
    return tuple(" ".join(choice.split()) for choice in text.split("|"))


_TRAITS = _choices("""
    young | tired | cheerful | new | retired | patient | nervous | tall | local | quiet | clever | friendly | busy |
    shy | stubborn | famous | careful | proud | curious | polite""")
_PEOPLE = _choices("""
    architect | baker | captain | doctor | engineer | farmer | gardener | historian | inspector | judge | librarian |
    mechanic | nurse | officer | painter | reporter | sailor | teacher | violinist | waiter | writer | student |
    pilot | chemist | driver | lawyer | tailor | manager | neighbor | carpenter""")
_VERBS = _choices("""
    found | repaired | sold | borrowed | examined | photographed | delivered | cleaned | bought | noticed | described |
    hid | measured | returned | wrapped | dropped | admired | sketched | collected | moved | packed | lost |
    picked up | asked about""")
_QUALITIES = _choices("""
    an old | a small | a heavy | a broken | a dusty | an expensive | a green | a strange | a beautiful | a cheap |
    a rare | an unusual | a plain | a tiny | a yellow | a battered""")
_THINGS = _choices("""
    clock | bicycle | lantern | suitcase | camera | radio | mirror | basket | telescope | guitar | kettle | chair |
    compass | ladder | vase | helmet | typewriter | umbrella | cabinet | trumpet | toolbox | teapot | drum | bench |
    lamp | globe | saddle | bell | chest | easel""")
_PLACES = _choices("""
    at the market | near the station | in the attic | behind the school | by the river | outside the museum |
    on the ferry | in the village | at the harbor | across the street | in the back garden | on the second floor |
    next to the bakery | at the edge of town | on the way home | downstairs""")
_OPENINGS = _choices("""
    Yesterday, | Last week, | On Monday morning, | After lunch, | Just before sunset, | To our surprise, |
    Earlier today, | As it happens, | During the storm, | A few days ago, | According to my sister, | In the end, |
    Once the rain had stopped, | Late that evening, | Without a word, | Believe it or not,""")
_ENDINGS = _choices("""
    , but nobody seemed to mind | , and then went home | while the others were asleep | before the shops had closed |
    , which took most of the day | , just as we had hoped | because there was nothing else to do | for the third time |
    , and told us all about it | without asking anyone | , although it was getting late | as the bells began to ring""")

_CLAUSE = (_TRAITS, _PEOPLE, _VERBS, _QUALITIES, _THINGS)
DISTINCT_SENTENCES = math.prod(map(len, _CLAUSE))
# Shares no factor with the count: stepping by it visits every clause once, and neighbours share few words.
_STRIDE = 4_271_893


def sentence(number: int, seed: int = 0) -> str:
    """The sentence at `number` in the seed's order. None repeats within `DISTINCT_SENTENCES` numbers."""
    code = (number * _STRIDE + seed * 1_000_003) % DISTINCT_SENTENCES
    chance = random.Random(code)
    words = ["the"]
    for choices in _CLAUSE:
        code, index = divmod(code, len(choices))
        words.append(choices[index])
    words.append(chance.choice(_PLACES))
    if chance.random() < 0.55:
        words.insert(0, chance.choice(_OPENINGS))
    if chance.random() < 0.5:
        words.append(chance.choice(_ENDINGS))
    text = " ".join(words).replace(" ,", ",")
    return f"{text[0].upper()}{text[1:]}."
