from .table import NEVER, Table

GERMAN = Table(
    signs="−=minus, +=plus, ±=plus minus, &=und, ×=mal, ÷=geteilt durch, ≈=ungefähr, <=kleiner als, >=größer als,"
    " §=Paragraf, #=Nummer, equals=gleich",
    comma="Komma",
    point="Punkt",
    to="bis",
    score="zu",
    per="pro",
    out_of="von",
    fractions="½=ein halb, ½f=eine halbe, +½=einhalb, ¼=ein Viertel, ¾=drei Viertel, ⅓=ein Drittel, ⅔=zwei Drittel",
    date="{day}. {month} {year}",
    short_months="Mär/Mrz=März, Jun=Juni, Jul=Juli, Sep=September",
    clock=("{hour} Uhr", "{hour} Uhr {minute}"),
    currencies="€=Euro, $=Dollar, £=Pfund, CHF=Franken, ¢=Cent",
    price="{whole} {cents}",
    scales="Mio./Mio/Million/Millionen=Million:Millionen, Mrd./Mrd/Milliarde/Milliarden=Milliarde:Milliarden",
    units="""Std./Std=Stunde:Stunden, Min./Min=Minute:Minuten, Sek./Sek=Sekunde:Sekunden, EL=Esslöffel, TL=Teelöffel
        Stk./Stk=Stück, ct/Ct/Ct.=Cent, Wh=Wattstunde:Wattstunden, MWh=Megawattstunde:Megawattstunden, x=mal
        Uhr=Uhr, KW=Kilowatt, U=Umdrehung:Umdrehungen, mAh=Milliamperestunde:Milliamperestunden, dB=Dezibel
        Bft=Beaufort, qm=Quadratmeter, Pck./Pkg.=Packung:Packungen, Pers.=Person:Personen, Pkt.=Punkt:Punkte
        Mon.=Monat:Monate, kWp=Kilowatt Peak, bpm=Schlag pro Minute:Schläge pro Minute, Fr.=Franken, ppm=P P M""",
    leading="""z. B.=zum Beispiel, d. h.=das heißt, u. a.=unter anderem, z. T.=zum Teil, ca.=circa
        bzw.=beziehungsweise, Dr./Dr. med.=Doktor, Prof.=Professor, Hr.=Herr, Hrn.=Herrn, Nr.=Nummer, St.=Sankt
        Tel.=Telefon, inkl.=inklusive, zzgl.=zuzüglich, abzgl.=abzüglich, exkl.=exklusive, ggf.=gegebenenfalls
        evtl.=eventuell, vgl.=vergleiche, bzgl.=bezüglich, max.=maximal, min.=minimal, mind.=mindestens, Abs.=Absatz
        sog.=sogenannte, tägl.=täglich, i. d. R.=in der Regel, Fr.=Frau, bspw.=beispielsweise, u. U.=unter Umständen
        z. Zt./zzt.=zurzeit, lt.=laut, ggü.=gegenüber, gem.=gemäß, vsl./voraussichtl.=voraussichtlich, Gl.=Gleis
        Gr.=Größe, Kap.=Kapitel, vs./vs=gegen, Art.-Nr.=Artikelnummer, Zi.=Zimmer, Fa.=Firma, Temp.=Temperatur
        KW=Kalenderwoche, PLZ=Postleitzahl, Ø=im Schnitt""",
    trailing="""usw.=und so weiter, etc.=et cetera, Str.=Straße, MwSt./MwSt=Mehrwertsteuer, Hbf./Hbf=Hauptbahnhof
        v. Chr.=vor Christus, n. Chr.=nach Christus, o. Ä.=oder Ähnliches, Mio.=Millionen, Mrd.=Milliarden
        mtl.=monatlich, p. P.=pro Person, p. a.=pro Jahr, OG=Obergeschoss, EG=Erdgeschoss, UG=Untergeschoss
        u. v. m.=und vieles mehr, Bhf.=Bahnhof, Jh.=Jahrhundert, n. V.=nach Verlängerung, i. E.=im Elfmeterschießen
        e. V.=E V""",
    function_words="""der die das den dem des ein eine einen er sie es wir ich du ihr ihre dein deine mein
        meine unser unsere
        und oder aber dann danach dort da bitte am im um in an auf mit für von vom zum zur bis bei nach ist sind was wie
        wann wo soll möchten möchtest heute morgen jetzt noch wenn falls leider außerdem anschließend dazu damit dabei
        alle alles diese dieser dieses kann willst viel vielen danke gute guten hier so nimm gib lass wurde werden""",
    feminine=r".*(?:(?<!e|g)(?<!nam|käs|end|byt|cod|dat|vic|hon)(?<!kund|bäud|lleg|jung)e|sekunde|urkunde|eige|ung|heit"
    r"|keit|ion|tät|schaft|nachricht|mail|tür|person"
    r"|zahl|frau|nacht|lage|etage|frage|garage|kamera|pizza|zwiebel|kartoffel|fahrt|app|datei|sms|notiz"
    r"|playlist|saison)",
    date_cue=NEVER,
    code_cue=r"\w*code|pin|tan|\w+nummer|telefon|postleitzahl|endung|endziffern?|endet\s(?:auf|mit)"
    r"|bestellung|auftrag|ticket",
    mend=(("einstausend", "eintausend"),),
    masculine_forms=(("^eins$", "ein"),),
    feminine_forms=(("^eins$", "eine"),),
    label_cue="gleis|stufe|zone|raum|zimmer|kanal|schritt|option|platz|nummer|etage|ebene|linie|terminal|phase|kapitel|tag",
    conjunction="und",
    between_cue="zwischen",
    over="zu",
    always="rund um die Uhr",
    version="Version",
    score_cue="gew[aoi]nn|verl[oi]|sieg|führt|spiel|endete|steht|stand|niederlage|halbzeit",
    duration_cue=r"dauer\w*|\w+zeit(?<!uhrzeit)",
    clock_cue="um|gegen|ab|bis",
    web="@=at, ∕=Schrägstrich, -=Bindestrich, _=Unterstrich",
    compass="N=Nord, O=Ost, S=Süd, W=West, NO=Nordost, NW=Nordwest, SO=Südost, SW=Südwest",
    ranked=r"Stock(?:werk)?|Etage|[OU]G|\w+geschoss|Platz|Klasse|Jahrhundert|Jh|\w*[Ll]iga|Quartal|Advent"
    r"|Halbzeit|Spieltag"
    r"|FC|Stelle|Position|Wahl|Grades|Hälfte|Runde|Mal|Versuch|Reihe|Geburtstag|Mahnung|Weihnachts\w+",
    ruler="der {ordinal}",
    numbered="kapitel|teil|band|buch|akt|szene|abschnitt|anlage|phase",
    last_edits=((r"\beins(?=\sbis\s\w+\s(?:[A-Z]|mal))", "ein"),),
    first_edits=(
        (r"(?<=[a-zß])str\.(?!$)", "straße"),
        (r"(?<=[a-zß])str\.", "straße."),
        (r"(?<=[a-z])-?[Nn]r\.(?!$)", "nummer"),
        (r"\b((?:die|Notruf|der) )11([02])\b(?![,.][0-9]| [A-ZÄÖÜ€%])", r"\1eins eins \2"),
        (r"\bMax\.(?=:? -?[0-9])", "maximal"),
    ),
)
