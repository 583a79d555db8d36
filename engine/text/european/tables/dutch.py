from .table import NEVER, Table

DUTCH = Table(
    signs="−=min, +=plus, ±=plusminus, &=en, ×=keer, ÷=gedeeld door, ≈=ongeveer, <=kleiner dan, >=groter dan,"
    " #=nummer, equals=is",
    comma="komma",
    point="punt",
    to="tot",
    score="",
    by="bij",
    per="per",
    out_of="van de",
    fractions="½=een half, +½=en een half, ¼=een kwart, ¾=driekwart, ⅓=een derde, ⅔=twee derde",
    date="{day} {month} {year}",
    clock=("{hour} uur", "{hour} uur {minute}"),
    currencies="€=euro, $=dollar, £=pond, ¢=cent",
    price="{whole} {cents}",
    scales="miljoen/mln=miljoen, miljard/mld=miljard",
    units="""°/º=graad:graden, u=uur, km∕u=kilometer per uur, sec=seconde:seconden, x=keer, Wh=wattuur
        mAh=milliampère-uur, dB=decibel, Bft/bft=Beaufort, el=eetlepel:eetlepels, tl=theelepel:theelepels, gr=gram
        ct=cent, st.=stuk:stuks, pers.=persoon:personen, mnd/mnd.=maand:maanden
        bpm=slag per minuut:slagen per minuut""",
    leading="""dhr.=de heer, mevr./mw.=mevrouw, dr.=dokter, prof.=professor, bijv./bv.=bijvoorbeeld, o. a.=onder andere
        d. w. z.=dat wil zeggen, ca.=circa, nr.=nummer, tel.=telefoon, incl.=inclusief, excl.=exclusief, t∕m=tot en met
        i. v. m.=in verband met, m. b. t.=met betrekking tot, i. p. v.=in plaats van, max.=maximaal, min.=minimaal
        blz.=bladzijde, evt.=eventueel, ong.=ongeveer, St.=Sint, t. o. v.=ten opzichte van, t. a. v.=ter attentie van
        m. u. v.=met uitzondering van, n. a. v.=naar aanleiding van, d. m. v.=door middel van, v. a.=vanaf
        o. b. v.=op basis van, o. v. v.=onder vermelding van, gem.=gemiddeld, temp.=temperatuur, vs./vs=tegen""",
    trailing="""enz.=enzovoort, etc.=et cetera, a. u. b./aub=alstublieft, z. s. m.=zo snel mogelijk, e. d.=en dergelijke
        v. Chr.=voor Christus, n. Chr.=na Christus, p∕m/p. m.=per maand, p∕j=per jaar, p. p.=per persoon
        p. p. p. n.=per persoon per nacht, a. s.=aanstaande, jl.=jongstleden, k. k.=kosten koper""",
    function_words="de het een en of in op met van voor tegen bij tot om na is was",
    feminine=NEVER,
    clock_cue="om|vanaf|rond",
    date_cue=r"op|van|vanaf|tot|met|\w+dag",
    code_cue=r"\w*code|pin|\w+nummer|telefoon|eindig\w+\sop|bestelling|kenmerk",
    ordinal_marks=r"(?:e|de|ste)\b",
    conjunction="en",
    between_cue="tussen",
    over="over",
    version="versie",
    score_cue="w[oi]n|verl[oi]|versl|gelijk|stand|wedstrijd|uitslag|eindigde|staat",
    duration_cue=r"duur\w*|\w+tijd(?<!vertrektijd)(?<!aankomsttijd)(?<!starttijd)",
    web="@=apenstaartje, ∕=slash, -=streepje, _=underscore",
    compass="N=noord, O=oost, Z=zuid, W=west, NO=noordoost, NW=noordwest, ZO=zuidoost, ZW=zuidwest",
    ruler="de {ordinal}",
    numbered="hoofdstuk|deel|boek|bedrijf|akte|scène|bijlage|fase",
    last_edits=((r"(?<=het )((?:noord|zuid)?(?:oost|west))\b", r"\1en"),),
    first_edits=(
        (r"(?<=[a-z])str\.(?!$)", "straat"),
        (r"(?<=[a-z])nr\.(?!$)", "nummer"),
        (r"\b([1-9][0-9])([0-9]{2})(?= ?[A-Z]{2}(?: [A-Z'][a-zs-]|[.,]|$))(?<!00)", r"\1 \2"),
        (r"\b((?:[Bb]el|met) )112\b", r"\1één één twee"),
        (r"±(?= ?[0-9])", "ongeveer "),
    ),
)
