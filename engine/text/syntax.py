"""The grammar of markup, as far as speech needs it.

A Markdown parser needs a whole paragraph, or a whole document, before it says anything, so live text cannot use one.
Here every construct is bounded in length and has an `UNDECIDED` twin that matches while more text could still change
its meaning. That is what makes the result independent of how the text was cut.
"""

import re

from markdown_it.common.html_blocks import block_names

LINE_START = re.compile(
    r"""
    (?P<blank>[ >]{0,200}(?=\n))
    | (?P<indent>[ >]{0,40})(?:
        (?P<fence>`{3,20}(?=[^`\n]{0,100}(?:\n|\Z)) | ~{3,20}(?=[ ]?[a-z][\w+#-]{0,20}(?:\n|\Z)))
      | (?P<rule>[-=*_~|:+#─━—][-=*_~|:+#─━— ]{0,150}(?=\n|\Z))
      | (?P<heading>\#{1,6}[ ])
      | (?P<bullet>(?:[-*+–][ ]{1,8}|[•◦▪‣●○■·][ ]{0,8})(?:\[[ xX]\][ ])?|\[\^\w{1,20}\]:)
      | (?P<numbered>(?=\*{0,2}\d{1,3}[.)]\*{0,2}[ ]))
      | (?P<row>\|)
      | (?P<definition>\[[^\]\n]{1,60}\]:[ ]?https?:)
      | (?P<text>)
    )""",
    re.VERBOSE,
)
LINE_START_UNDECIDED = re.compile(
    r"""(?:
        [-=*_~|:+#─━—–•◦▪‣●○■·>\d.)\[\]xX` ]{0,200}
      | [ >]{0,40}(?: `{3,20}[^`\n]{0,100} | ~{3,20}[ ]?[\w+#-]{0,21} | \[[^\]\n]{0,60}(?:\](?::[ ]?\w{0,5})?)? )
    )\Z""",
    re.VERBOSE,
)

_PAUSE = r"""(?P<pause>(?i:
    <break(?:[ \n/][^<>]{0,80})?> | \[(?:pause|break)(?:[:= ][ ]?[\d.]{1,12}[ ]?[a-z]{0,12})?\]
))"""

INLINE_START = re.compile(r"[\n<\[\]*_~`|&\\\xad【\u200c\u200d]|!(?=\[|\Z)|[-‐](?= ?(?:\n|\Z))")
INLINE = re.compile(
    rf"""
    (?P<newline>\n)
    | {_PAUSE}
    | (?P<hyphen>(?<=[^\W\d_])[-‐\xad][ ]?\n[ ]{{0,40}}(?=[^\W\d_]))
    | (?P<silent>
          \xad
        | (?<![^\W\d_])[\u200c\u200d] | (?<=[A-Za-z])[\u200c\u200d]
        | \]\((?:[^()\s]|\([^()\s]{{0,100}}\)){{0,2000}}+(?:[ ]"[^"\n]{{0,200}}")?\)     # a link's target
        | !(?=\[) | \[\^\w{{1,20}}\] | 【\d[^【】\n]{{0,60}}†[^【】\n]{{0,60}}】
        | \\[()\[\]] | \\(?=[!-/:-@^-`{{-~\n]) | ~{{2,64}}
    )
    | (?P<control>
          <[|｜](?:im_start|start_header_id)[|｜]>(?:assistant|user|system)? | <start_of_turn>(?:model|user)?
        | <[|｜][^<>\s]{{1,60}}> | <</?SYS>> | <[!?](?!--)[A-Za-z][^<>]{{0,200}}>
        | \[(?:/?(?:INST|SYS|CLS|SEP|PAD|UNK|MASK|EOS|BOS|DONE)|TOOL_[A-Z]{{1,12}}|BLANK_AUDIO
             |(?:break|laugh|oral|speed)_\d|u?v_break|spk_emb|empty_spk|[SPE](?:tts|break)|ll?break
             |laugh(?:s|ter)?|sighs?|chuckles?)\](?!\()
    )
    | (?P<citation>\[[1-9]\d{{0,2}}(?:[-–,][ ]?\d{{1,3}}){{0,5}}\](?:(?<=\S\[\d\])|(?![ ][a-z]))(?!\())
    | (?P<comment><!--)
    | (?P<autolink><(?P<address>https?://[^<>\s]{{1,900}}|[\w.+-]{{1,64}}@[\w.-]{{1,200}})>)
    | (?P<tag><(?P<closing>/)?(?P<name>[A-Za-z][\w:-]{{0,40}})(?P<attributes>[ \n][^<>]{{0,900}}|/)?>)
    | (?P<entity>&(?:\#\d{{1,7}}|\#[xX][0-9a-fA-F]{{1,6}}|[A-Za-z][A-Za-z0-9]{{1,30}});)
    | (?P<literal>
          (?<=\d)\*{{1,2}}(?=\d) | (?<=[ ])\*(?=[ ])                      # arithmetic
        | (?<=[ (])\*{{4,16}}(?=[ -]?\d) | (?<=[Dd]ial[ ])\*(?=\d)        # a masked number, a phone's star key
        | (?<=[^\W_])_(?=[^\W_])
    )
    | (?P<emphasis>[*_]{{1,64}})
    | (?P<code>`{{1,64}})
    | (?P<bracket>[\[\]])
    | (?P<cell>\|{{1,64}})
    | (?P<other>.)
    """,
    re.VERBOSE,
)
INLINE_UNDECIDED = re.compile(
    r"""(?:
        [*_~`|]{1,64} | \*{4,16}[ -] | [!\\] | [-‐\xad][ ]?(?:\n[ ]{0,40})? | &\#?\w{0,31} | 【(?:\d[^【】\n]{0,125})?
      | <(?:[A-Za-z/!?|｜\d][^<>]{0,950})? | <</?[A-Z]{0,3}>?
      | <(?:[|｜](?:im_start|start_header_id)[|｜]|start_of_turn)>[a-z]{0,9}
      | \[[\w^/:=.,– -]{0,45}(?:\][ ]?)?
      | \](?:\((?:[^()\s]|\([^()\s]{0,100}(?:\)|\Z)){0,2000}+(?:[ ](?:"[^"\n]{0,200}"?)?)?)?
    )\Z""",
    re.VERBOSE,
)

# With normalisation off, only paragraphs and requested pauses are markup.
VERBATIM_LINE_START = re.compile(r"(?P<blank>[ ]{0,200}(?=\n))|(?P<text>)")
VERBATIM_INLINE = re.compile(rf"(?P<newline>\n) | {_PAUSE} | (?P<silent>\xad) | (?P<other>.)", re.VERBOSE)

CELL_TAGS = frozenset({"td", "th"})
LINE_TAGS = frozenset({"br", "li", "tr", "dt", "dd"})
BLOCK_TAGS = frozenset({*block_names, "pre"})
HIDDEN_TAGS = frozenset({"script", "style", "think", "thinking", "tool_call"})
_OTHER_TAGS = """a abbr b big cite code del em font i img input ins kbd label mark q s samp small span strike strong sub
sup tt u var wbr button speak voice prosody emphasis phoneme say-as answer response output eos bos pad unk
end_of_turn start_of_turn end_of_text tool_response"""
KNOWN_TAGS = LINE_TAGS | BLOCK_TAGS | HIDDEN_TAGS | frozenset(_OTHER_TAGS.split())
