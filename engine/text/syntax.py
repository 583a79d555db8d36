"""The grammar of markup, as far as speech needs it.

A Markdown parser needs a whole paragraph, or a whole document, before it says anything, so live text cannot use one.
Here every construct is bounded in length and has an `UNDECIDED` twin that matches while more text could still change
its meaning. That is what makes the result independent of how the text was cut.
"""

import re

from .characters import CROSSES, SIGNS, TICKS

LINE_START = re.compile(
    rf"""
    (?P<blank>[ >]{{0,200}}(?=\n))
    | (?:[ ]|>(?![=\d])){{0,40}}(?:
        (?P<fence>
            (?P<marker>`{{3,20}}(?=[^`\n]{{0,100}}(?:\n|\Z)) | ~{{3,20}}(?=[ ]?[a-z][\w+#-]{{0,20}}(?:\n|\Z)))
            (?:[ ]?(?P<label>[\w+#-]{{1,21}})(?=[ ]*(?:\n|\Z)))?
        )
      | (?P<rule>[-=*_~|:+#─━—][-=*_~|:+#─━— ]{{0,150}}(?=\n|\Z))
      | (?P<heading>\#{{1,6}}[ ])
      | (?P<bullet>(?:[-*+–][ ]{{1,8}}|[•◦▪‣●○■·][ ]{{0,8}})(?:\[[ xX]\][ ])?|\[\^\w{{1,20}}\]:|[{TICKS}{CROSSES}])
      | (?P<numbered>(?=\*{{0,2}}\d{{1,3}}[.)]\*{{0,2}}[ ]))
      | (?P<row>\|)
      | (?P<definition>\[[^\]\n]{{1,60}}\]:[ ]?https?:\S{{0,900}}(?:[ ]"[^"\n]{{0,200}}")?(?=\n|\Z))
      | (?P<text>)
    )""",
    re.VERBOSE,
)
LINE_START_UNDECIDED = re.compile(
    r"""(?:
        [-=*_~|:+#─━—–•◦▪‣●○■·>\d.)\[\]xX` ]{0,200}
      | [ >]{0,40}(?:
            `{3,20}[^`\n]{0,100} | ~{3,20}[ ]?[\w+#-]{0,21}
          | \[[^\]\n]{0,60}(?:\](?::[ ]?(?:\w{0,5}|https?:\S{0,900}(?:[ ](?:"[^"\n]{0,200}"?)?)?))?)?
        )
    )\Z""",
    re.VERBOSE,
)
PROSE_FENCES = frozenset({"text", "txt", "plain", "plaintext", "markdown", "md"})

_TERMINAL_ESCAPE = r"\x1b(?:\[[\d;]{0,20}[A-Za-z])?"
PREFIX = r"(?:ssml:|ns\d:)?"  # of SSML's namespace, as people and XML libraries name it
_PAUSE = rf"""(?P<pause>(?i:
    <{PREFIX}break(?:[ \n/][^<>]{{0,80}})?> | \[(?:pause|break)(?:[:= ][ ]?[\d.]{{1,12}}[ ]?[a-z]{{0,12}})?\]
))"""
# Cartesia's tags. The content of a `<spell>` that is too long or never closed is read as it is.
_DIRECTION = r"""
    (?P<spell>(?i:<spell>(?P<spelled>[^<>]{0,200})</spell>))
    | (?P<direction>(?i:</?spell> | <emotion[ \n]{1,8}value[ ]?=[^<>]{0,80}>))
"""

INLINE_START = re.compile(rf"[\n<\[\]*_~`|&\\\xad\x1b【\u200c\u200d{SIGNS}]|!(?=\[|\Z)|[-‐](?= ?(?:\n|\Z))")
INLINE = re.compile(
    rf"""
    (?P<newline>\n)
    | {_PAUSE} | {_DIRECTION}
    | (?P<hyphen>(?<=[^\W\d_])[-‐\xad][ ]?\n[ ]{{0,40}}(?=[^\W\d_]))
    | (?P<silent>
          \xad | {_TERMINAL_ESCAPE}
        | (?<![^\W\d_])[\u200c\u200d] | (?<=[A-Za-z])[\u200c\u200d]
        | \]\((?=-[12]\)|[\w-]{{0,200}}+[^\w )])                          # a link's target, but no plain word
          (?:[^()\s]|\([^()\s]{{0,100}}\)){{0,2000}}+(?:[ ]"[^"\n]{{0,200}}")?\)
        | !(?=\[) | \[\^\w{{1,20}}\] | 【\d[^【】\n]{{0,60}}†[^【】\n]{{0,60}}】
        | \\[()\[\]] | \\(?=[!-/:-@^-`{{-~\n]) | ~{{2,64}}
    )
    | (?P<control>
          <[|｜](?:im_start|start_header_id)[|｜]>(?:assistant|user|system)? | <start_of_turn>(?:model|user)?
        | <[|｜][^<>\s]{{1,60}}> | <</?SYS>> | <(?i:!doctype|\?xml)[^<>]{{0,200}}> | \\n(?![a-z])
        | \[(?:/?(?:INST|SYS|CLS|SEP|PAD|UNK|MASK|EOS|BOS)|TOOL_[A-Z]{{1,12}}|BLANK_AUDIO
             |(?:break|laugh|oral|speed)_\d|u?v_break|spk_emb|empty_spk|[SPE](?:tts|break)|ll?break
             |laugh(?:s|ter)?|sighs?|chuckles?|Illustration)\](?!\()
    )
    | (?P<citation>(?<=[a-z][a-z.,;:!?])\[[A-H]\](?!\()
        |\[[1-9]\d{{0,2}}(?:[-–,][ ]?\d{{1,3}}){{0,5}}\](?:(?<=\S\[\d\])|(?![ ][a-z]))(?!\())
    | (?P<comment><!--)
    | (?P<autolink><(?P<address>https?://[^<>\s]{{1,900}}|[\w.+-]{{1,64}}@[\w.-]{{1,200}})>)
    | (?P<tag><(?P<closing>/)?(?P<name>[A-Za-z][\w:-]{{0,40}})(?P<attributes>[ \n][^<>]{{0,900}}|/)?>)
    | (?P<entity>&(?:\#\d{{1,7}}|\#[xX][0-9a-fA-F]{{1,6}}|[A-Za-z][A-Za-z0-9]{{1,30}});)
    | (?P<literal>
          (?<=[\d)])\*{{1,2}}(?=[\d(]) | (?<=[ ])\*(?=[ ])                  # arithmetic
        | (?:(?<=\b[A-Za-z])|(?<=[\d)]))\*(?=[A-Za-z\d(])
        | (?<=[ (])\*{{4,16}}(?=[ -]?\d) | (?<=[Dd]ial[ ])\*(?=\d)        # a masked number, a phone's star key
        | (?<=[Pp]ress[ ])\*(?![A-Za-z*])
        | (?<=[^\W_])_(?=[^\W_])
    )
    | (?P<emphasis>[*_]{{1,64}})
    | (?P<code>`{{1,64}})
    | (?P<bracket>[\[\]])
    | (?P<cell>\|{{1,64}})
    | (?P<sign>[{SIGNS}])
    | (?P<other>.)
    """,
    re.VERBOSE,
)
INLINE_UNDECIDED = re.compile(
    rf"[{TICKS}{CROSSES}][ *]{{0,40}}\Z|"
    r"""(?:
        [*_~`|]{1,64} | \*{4,16}[ -] | ! | \\n? | \x1b(?:\[[\d;]{0,20})?
      | [-‐\xad][ ]?(?:\n[ ]{0,40}[a-z]{0,3})? | &\#?\w{0,31} | 【(?:\d[^【】\n]{0,125})?
      | <(?:[A-Za-z/!?|｜\d][^<>]{0,950})? | <</?[A-Z]{0,3}>? | <[A-Za-z]\w{0,40}>(?:[ ][a-z]{0,7})?
      | (?i:<spell>[^<>]{0,200}(?:<[/a-z]{0,6})?)
      | <(?:[|｜](?:im_start|start_header_id)[|｜]|start_of_turn)>[a-z]{0,9}
      | \[[\w^/:=.,– -]{0,45}(?:\][ ]?)?
      | \](?:\((?:[^()\s]|\([^()\s]{0,100}(?:\)|\Z)){0,2000}+(?:[ ](?:"[^"\n]{0,200}"?)?)?)?
    )\Z""",
    re.VERBOSE,
)

# A long stretch that says nothing is skipped at once, since reading it mark by mark would take seconds.
_SILENT_MARKS = rf"[^\w<&`~℃℉Ⓐ-ⓩ\u3380-\u33dd{TICKS}{CROSSES}]++|_++|<(?=[^\w/!])|&(?=[^\w#])|`(?!``)|~(?!~~)"
SILENT_STRETCH = re.compile(rf"(?:{_SILENT_MARKS}|</?(?:br|p|div) ?/?>|&nbsp;)*+")
SILENT_STRETCH_UNDECIDED = re.compile(r"(?:<[/a-z ]{0,6}|&[a-z]{0,4})?\Z")

# With normalisation off, only paragraphs, requested pauses and directions are markup.
VERBATIM_LINE_START = re.compile(r"(?P<blank>[ ]{0,200}(?=\n))|(?P<text>)")
VERBATIM_SILENT_STRETCH = re.compile(r"(?:[^\w<]++|_++|<(?=[^\w/]))*+")
VERBATIM_INLINE = re.compile(
    rf"(?P<newline>\n) | {_PAUSE} | {_DIRECTION} | (?P<silent>\xad|{_TERMINAL_ESCAPE}) | (?P<other>.)", re.VERBOSE
)
