import pytest

from evenvox.engine.text import Lexicon


@pytest.mark.parametrize(
    ("entries", "written", "spoken"),
    [
        ({"nginx": "engine x"}, "Nginx, NGINX's and nginxes.", "engine x, engine x's and nginxes."),
        ({"US": "you ess"}, "The US told us.", "The you ess told us."),
        ({"new": "noo", "new york": "the city"}, "New York is new.", "the city is noo."),
        ({"C++": "see plus plus", "3M": "three em"}, "3M uses C++.", "three em uses see plus plus."),
        ({"a": "b", "b": "c"}, "a b", "b c"),
        ({"o'neil": "oh neel"}, "Ask O’Neil.", "Ask oh neel."),
        ({"um": ""}, "So um yes.", "So yes."),
        ({"pi": "3.14"}, "Say pi.", "Say three point one four."),
        ({"重庆": "崇庆"}, "我在重庆市。", "我在崇庆市。"),
    ],
)
def test_the_longest_whole_word_entry_is_respelled_once(say, entries, written, spoken):
    assert say(written, lexicon=Lexicon(entries)) == [spoken]


def test_a_request_overrides_the_server_without_changing_it(say):
    server = Lexicon({"SQL": "sequel", "gif": "jif"})
    assert say("SQL gif", lexicon=Lexicon({"sql": "squeal"}, server)) == ["squeal jif"]
    assert say("SQL gif", lexicon=server) == ["sequel jif"]


def test_live_text_is_not_cut_inside_an_entry(say):
    lexicon = Lexicon({"Paris, Texas": "the small one"})
    assert say(list("We drove to Paris, Texas today."), lexicon=lexicon) == ["We drove to the small one today."]


def test_the_lexicon_applies_without_normalising(say):
    assert say("SQL 5", lexicon=Lexicon({"SQL": "sequel"}), normalize=False) == ["sequel 5"]


@pytest.mark.parametrize(("entries", "cause"), [({" ": "x"}, "no word"), ({"x": "y" * 201}, "over 200 characters")])
def test_an_unusable_entry_is_refused(entries, cause):
    with pytest.raises(ValueError, match=cause):
        Lexicon(entries)
