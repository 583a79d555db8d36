import html
import re

import pytest
from markdown_it import MarkdownIt

DOCUMENT = """\
# The *long* way

Setext heading
--------------

Some **bold**, _slanted_ and ~~struck~~ words with `code`, a [link](https://example.com/a_(b) "title")
and an escaped \\*star\\* beside <span class="x">inline html</span>.

> A quotation
> over two lines

- first item
  - nested item
+ other bullet

| left | right |
|:-----|------:|
| one  | two   |

[ref]: https://example.com/ref
<!-- a comment -->

***

The caf&eacute; is the end.
"""


def test_the_words_spoken_are_those_that_a_markdown_parser_shows(say):
    rendered = MarkdownIt().enable(["table", "strikethrough"]).render(DOCUMENT)
    shown = html.unescape(re.sub(r"<[^>]*>", "", rendered))
    assert re.findall(r"\w+", " ".join(say(DOCUMENT))) == re.findall(r"\w+", shown)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("cut", [str, list], ids=["whole", "live"])
def test_a_file_as_an_editor_saves_it_reads_like_a_clean_one(speak, newline, cut):
    assert speak(cut("\ufeff" + DOCUMENT.replace("\n", newline))) == speak(cut(DOCUMENT))


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("Type <your name here> now.", ["Type your name here now."]),
        ("Dear [first_name] <last_name>, hi.", ["Dear first name last name, hi."]),
        ("If a<b and c>d, stop.", ["If a less than b and c greater than d, stop."]),
        ("The <script> tag runs. So it goes.", ["The script tag runs.", "So it goes."]),
        ("Use `<div>` or `<!--` here.", ["Use div or here."]),
        ("Night fell.\n~~~\nDay came.", ["Night fell.", "Day came."]),
        ("Run cp <source> <output> now.", ["Run cp source output now."]),
        ("If x<y and z=3 then w>4.", ["If x less than y and z equals three then w greater than four."]),
        ("See item [1]. It rose [2].", ["See item one.", "It rose."]),
        ("He left[A] and took plan [B]. [Illustration]", ["He left and took plan B."]),
        ("[1] Pay\n[2] Talk", ["one Pay.", "two Talk"]),
        ("[Note]: https://example.com is down.", ["Note: example dot com is down."]),
        ("Pick [yes](recommended) now.", ["Pick yes, recommended, now."]),
        (">5% left.", ["greater than five percent left."]),
        ("So 2*3*4 is a*b in snake_case_name.", ["So two times three times four is a times b in snake case name."]),
        ("| Sync | ✅ | ✗ |\n| Cost | ✅ Free |", ["Sync, yes, no.", "Cost, Free."]),
        ("I ❤️ it ❤️ Rated ⭐⭐⭐", ["I love it Rated three stars"]),
        ("```ls``` lists files.", ["ls lists files."]),
        ("An [unclosed bracket](and so on", ["An unclosed bracket, and so on"]),
    ],
)
def test_prose_that_resembles_markup_is_not_lost(say, written, spoken):
    assert say(written) == spoken


@pytest.mark.parametrize(
    "written",
    [
        "<|im_start|>assistant\nHello.<|im_end|>",
        "<think>\nLet me see.\n</think>\nHello.",
        "<style>p { color: red }</style>Hello.",
        "[INST]Hello.[/INST]</s>",
        "Hello.<end_of_turn>",
        "Hello.【4:0†source】",
        "\x1b[1;32mHello.\x1b[0m",
        "Hello. <THINK>Hm.</think>",
    ],
)
def test_control_tokens_and_hidden_content_are_silent(say, written):
    assert say(written) == say(list(written)) == ["Hello."]


@pytest.mark.parametrize("opener", ["```py\n", "~~~sh\n", "<!-- ", "<think>", "<!-- <!-- \n<think>\n```\n"])
def test_what_is_never_closed_is_spoken_after_all(say, opener):
    text = "One.\n" + opener + "It goes on. " * 200
    assert say(text) == say(list(text)) == ["One.", *["It goes on."] * 200]


def test_closed_markup_inside_unclosed_markup_is_still_hidden(say):
    assert say("<think>One. <!-- no --> Two.") == ["One.", "Two."]


@pytest.mark.parametrize(
    ("language", "fence", "spoken"),
    [
        ("en", 'py\ns = "```"', "Code omitted."),
        ("de", "\nx", "Code ausgelassen."),
        ("en", "text\nDear Ann.", "Dear Ann."),
    ],
)
def test_a_code_block_is_announced_unless_it_is_labelled_as_prose(say, language, fence, spoken):
    text = f"Eins.\n```{fence}\n```\nZwei."
    assert say(text, language) == say(list(text), language) == ["Eins.", spoken, "Zwei."]


def test_a_language_without_phrases_loses_neither_code_nor_ticks(say):
    assert say("| Yksi | ✓ | ✗ | x |\n```py\nkaksi\n```", "fi") == ["Yksi, +, miinus, x.", "kaksi."]


@pytest.mark.parametrize("max_chars", [16, 37, 250])
def test_a_kept_tag_is_never_cut(say, max_chars):
    parts = say("[uv_break]" * 30, max_chars=max_chars, keep_tags=["[uv_break]"])
    assert sum(part.count("[uv_break]") for part in parts) == 30


def test_a_models_own_tags_pass_untouched_only_when_kept(say):
    text = "So [laugh] it is 5 [uv_break] now <sigh>."
    assert say(text, keep_tags=["[laugh]", "[uv_break]", "<sigh>"]) == ["So [laugh] it is five [uv_break] now <sigh>."]
    assert say("So [laugh] it is 5 [uv_break] now.") == ["So it is five now."]


def test_a_wrapped_line_continues_but_a_short_one_ends(say):
    wrapped = "It was late in the evening when the travellers at last reached\n"
    wrapped += "London, which had been a small and muddy town in the year\n12. They slept."
    assert say(wrapped) == [
        "It was late in the evening when the travellers at last reached "
        "London, which had been a small and muddy town in the year twelve.",
        "They slept.",
    ]
    assert say("Ann Lee\nBoston") == ["Ann Lee.", "Boston"]


@pytest.mark.parametrize("written", ["", "...", " \n\t ", "🎉", "***", "- \n> \n# ", "?!", "<p></p>", "\0", "===", "%"])
def test_text_with_nothing_to_say_gives_no_sentence(say, written):
    assert say(written) == []


def test_without_normalising_text_is_only_split_and_made_safe(say):
    assert say("Pay **$5** [now]\0 😀\ud800. Dr. Li\nsaid so.", normalize=False) == [
        "Pay **$5** [now] 😀.",
        "Dr. Li said so.",
    ]


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("Use <spell>ab-5V</spell> now.", "Use A, B, five, V now."),
        ("Call <spell>(12) 3</spell>.", "Call one, two, three."),
        ("Mail <spell>j_o@x.ca</spell>.", "Mail J, underscore, O, at, X, dot, C, A."),
        ("Gate <spell>BA</spell> is open.", "Gate B, A, is open."),
        ("It is <spell>never closed.", "It is never closed."),
        ('<speed ratio=1.5/>Fast<volume ratio="2"/>and <emotion value=angry /> loud.', "Fast and loud."),
    ],
)
def test_cartesias_tags_are_obeyed_or_dropped_however_they_are_cut(say, text, spoken):
    assert " ".join(say(text)) == " ".join(say(iter(text))) == spoken
    assert "<" not in " ".join(say(iter(text), normalize=False))
