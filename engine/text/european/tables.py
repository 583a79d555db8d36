"""What CLDR and num2words do not know about each language. Fields are words, `rewriting.table`s or patterns."""

from dataclasses import dataclass, replace

NEVER = "(?!)"
Edits = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Table:
    signs: str
    comma: str
    point: str
    to: str  # in a range
    score: str  # in 3:1
    per: str
    out_of: str  # in 4/5
    fractions: str  # `½f` is the feminine, and `+½` follows a whole number
    date: str
    clock: tuple[str, str]  # on the hour, and with minutes
    currencies: str  # singular and plural; the sign ¢ is a hundredth of any
    price: str
    scales: str
    units: str = ""  # beyond CLDR's, or instead of them
    leading: str  # abbreviations that never end a sentence
    trailing: str  # those that may
    function_words: str  # a number before one of these counts nothing
    feminine: str  # nouns
    plural: str = ""  # how a noun that is counted ends, if there are several
    feminine_cue: str = NEVER  # an article that implies "hours"
    clock_cue: str = NEVER  # before 14.30
    date_cue: str  # before 15/03
    code_cue: str
    label_cue: str = NEVER  # a number after it counts nothing
    ordinal_marks: str = NEVER
    article: str = NEVER  # before 2°, where that is an ordinal
    century: str = NEVER
    first_day: str = ""
    of: str = ""  # a million of something
    mend: Edits = ()  # num2words's slips
    masculine_forms: Edits = ()
    feminine_forms: Edits = ()
    numerals: str = ""  # num2words's name for the language, if not the locale's


_GERMAN = Table(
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
    clock=("{hour} Uhr", "{hour} Uhr {minute}"),
    currencies="€=Euro, $=Dollar, £=Pfund, CHF=Franken, ¢=Cent",
    price="{whole} {cents}",
    scales="Mio./Mio/Million/Millionen=Million:Millionen, Mrd./Mrd/Milliarde/Milliarden=Milliarde:Milliarden",
    units="""Std./Std=Stunde:Stunden, Min./Min=Minute:Minuten, Sek./Sek=Sekunde:Sekunden, EL=Esslöffel, TL=Teelöffel
        Stk.=Stück, ct=Cent, Wh=Wattstunde:Wattstunden, U=Umdrehung:Umdrehungen, x=mal, Uhr=Uhr""",
    leading="""z. B.=zum Beispiel, d. h.=das heißt, u. a.=unter anderem, z. T.=zum Teil, ca.=circa, bzw.=beziehungsweise
        Dr.=Doktor, Prof.=Professor, Hr.=Herr, Nr.=Nummer, St.=Sankt, Tel.=Telefon, inkl.=inklusive, zzgl.=zuzüglich
        exkl.=exklusive, ggf.=gegebenenfalls, evtl.=eventuell, vgl.=vergleiche, bzgl.=bezüglich, max.=maximal
        mind.=mindestens, Abs.=Absatz, sog.=sogenannte, i. d. R.=in der Regel, tägl.=täglich, Fr.=Frau""",
    trailing="""usw.=und so weiter, etc.=et cetera, Str.=Straße, MwSt.=Mehrwertsteuer, Hbf./Hbf=Hauptbahnhof
        v. Chr.=vor Christus, n. Chr.=nach Christus, o. Ä.=oder Ähnliches, Mio.=Millionen, Mrd.=Milliarden
        mtl.=monatlich""",
    function_words="""der die das den dem ein eine er sie es wir ich du ihr und oder aber dann danach dort da bitte
        am im um in an auf mit für von bis bei nach ist sind was wie wann wo soll möchten möchtest heute morgen""",
    feminine=r".*(?:(?<!e|g)(?<!nam|käs)(?<!kund|bäud)e|eige|ung|heit|keit|ion|tät|schaft|nachricht|mail|tür|person|zahl|frau|nacht|etage|anlage|frage)",
    date_cue=NEVER,
    code_cue=r"\w*code|pin|tan|\w+nummer|telefon|postleitzahl|plz",
    mend=(("einstausend", "eintausend"),),
    masculine_forms=(("^eins$", "ein"),),
    feminine_forms=(("^eins$", "eine"),),
)

_SPANISH = Table(
    signs="−=menos, +=más, ±=más menos, &=y, ×=por, ÷=entre, ≈=aproximadamente, <=menor que, >=mayor que,"
    " #=número, equals=igual a",
    comma="coma",
    point="punto",
    to="a",
    score="a",
    per="por",
    out_of="de",
    fractions="½=medio, ½f=media, +½=y medio, +½f=y media, ¼=un cuarto, ¾=tres cuartos, ⅓=un tercio, ⅔=dos tercios",
    date="{day} de {month} de {year}",
    clock=("{hour}", "{hour} y {minute}"),
    currencies="€=euro:euros, $=dólar:dólares, £=libra:libras, ¢=céntimo:céntimos",
    price="{whole} con {cents}",
    scales="millón/millones/M=millón:millones, mil=mil",
    units="seg=segundo:segundos, hs/hrs=hora:horas, kWh=kilovatio hora:kilovatios hora",
    leading="""Sr.=señor, Sra.=señora, Srta.=señorita, Sres.=señores, Dr.=doctor, Dra.=doctora, Dña.=doña
        Av./Avda.=avenida, Pza.=plaza, p. ej.=por ejemplo, núm./n.º/nº/n°=número, pág.=página, tel./tfno.=teléfono
        dpto.=departamento, máx.=máximo, mín.=mínimo, Sta.=Santa, Lic.=licenciado, Ing.=ingeniero
        Prof.=profesor""",
    trailing="""etc.=etcétera, EE. UU./EEUU=Estados Unidos, Ud.=usted, Uds.=ustedes, aprox.=aproximadamente
        a. m.=a eme, p. m.=pe eme, a. C.=antes de Cristo, d. C.=después de Cristo
        dcha.=derecha, izq./izda.=izquierda""",
    function_words="""de del a al en y o e u por para con sin que es son está están ha han se el la los las un una
        hasta desde entre más menos ya no hoy ahora mañana tras pues fue tiene sale sigue antes después""",
    feminine=r"(?!(?:día|mapa|\w+grama|problema|sistema|tema|idioma|clima)s?$)"
    r"(?:.*(?:as?|ión|iones|dad|dades)|vez|veces|luz|luces|(?:noche|tarde|calle|llave|parte|clase|foto|mano|moto)s?"
    r"|mujer(?:es)?|imagen|imágenes|red(?:es)?)(?<!avión)(?<!aviones)(?<!camión)(?<!camiones)",
    plural="s",
    feminine_cue="las?",
    clock_cue="las?",
    date_cue="el|del|al|día",
    code_cue=r"código|pin|clave|teléfono|llam\w+ al|pedido|localizador",
    label_cue="sala|canal|puerta|línea|opción|zona|número|nivel|andén|planta|pulse|marque",
    ordinal_marks=r"\.?(?:[ºª]|er\b)",
    article="el|del|al|su|tu|mi|un",
    century="siglos?",
    of="de",
    mend=(("veintiuno(?= mil)", "veintiún"), ("uno(?= mil)", "un"), ("décimo(?=[ps])", "decimo")),
    masculine_forms=(("veintiuno$", "veintiún"), ("uno$", "un"), ("(primer|tercer)o$", r"\1")),
    feminine_forms=(("uno$", "una"), ("ientos(?!.*mill)", "ientas")),
)

_FRENCH = Table(
    signs="−=moins, +=plus, ±=plus ou moins, &=et, ×=fois, ÷=divisé par, ≈=environ, <=inférieur à, >=supérieur à,"
    " #=numéro, equals=égale",
    comma="virgule",
    point="point",
    to="à",
    score="à",
    per="par",
    out_of="sur",
    fractions="""½=un demi, ½f=une demi, +½=et demi, +½f=et demie, ¼=un quart, ¾=trois quarts, ⅓=un tiers
        ⅔=deux tiers""",
    date="{day} {month} {year}",
    clock=("{hour} {hours}", "{hour} {hours} {minute}"),
    currencies="€=euro:euros, $=dollar:dollars, £=livre:livres, CHF=franc:francs, ¢=centime:centimes",
    price="{whole} {cents}",
    scales="million/millions/M=million:millions, milliard/milliards/Md/Mds=milliard:milliards",
    units="km∕h=kilomètre-heure:kilomètres-heure, Go=gigaoctet:gigaoctets, Mo=mégaoctet:mégaoctets, mn=minute:minutes"
    ", j=jour:jours, x=fois",
    leading="""M.=Monsieur, MM.=Messieurs, Mme=Madame, Mlle=Mademoiselle, Dr/Dr.=Docteur, Pr=Professeur, av.=avenue
        bd/bd.=boulevard, p. ex.=par exemple, c.-à-d.=c'est-à-dire, n°/nº=numéro, tél.=téléphone, env.=environ
        St=Saint, Ste=Sainte, RDV/rdv=rendez-vous, c. à s.=cuillères à soupe, c. à c.=cuillères à café""",
    trailing="""etc.=et cetera, svp/SVP/s.v.p.=s'il vous plaît, av. J.-C.=avant Jésus-Christ
        apr. J.-C.=après Jésus-Christ""",
    function_words="de du des d à au aux en et ou par pour avec sans sur dans est sont a ont le la les l qui que plus",
    feminine=r"(?:.*(?:[tsxng]ion|[^ô]té|tte|lle|nne|sse|ure|ine|ute|[ae]nce|(?<!lyc|mus)ée|ie|ière|ande|onde)|fois|nuit"
    r"|porte|fenêtre|lampe|chambre|place|alarme|tâche|page|pièce|livre|prise|pomme|tomate|table|chose|chanson|cuillère"
    r"|autre|note|étoile|tranche|boîte|caméra|pizza|facture|photo|voiture|maison|ampoule|offre|course|ligne)s?",
    date_cue="le|du|au",
    code_cue="code|pin|commande|dossier",
    label_cue="salle|chaîne|quai|voie|ligne|option|zone|numéro|niveau|tapez",
    ordinal_marks=r"(?:ers?|[èe]?res?|i?[èe]mes?|es?|ᵉʳ?)\b",
    first_day="premier",
    of="de",
    feminine_forms=((r"\bun$", "une"), ("premier$", "première")),
)

_ITALIAN = Table(
    signs="−=meno, +=più, ±=più o meno, &=e, ×=per, ÷=diviso, ≈=circa, <=minore di, >=maggiore di, #=numero,"
    " equals=uguale a",
    comma="virgola",
    point="punto",
    to="a",
    score="a",
    per="al",
    out_of="su",
    fractions="½=mezzo, ½f=mezza, +½=e mezzo, +½f=e mezza, ¼=un quarto, ¾=tre quarti, ⅓=un terzo, ⅔=due terzi",
    date="{day} {month} {year}",
    clock=("{hour}", "{hour} e {minute}"),
    currencies="€=euro, $=dollaro:dollari, £=sterlina:sterline, CHF=franco:franchi, ¢=centesimo:centesimi",
    price="{whole} e {cents} {¢}",
    scales="milione/milioni/mln=milione:milioni, miliardo/miliardi/mld=miliardo:miliardi",
    units="%=per cento, kWh=chilowattora, sec=secondo:secondi",
    leading="""Sig.=signor, Sig.ra=signora, Dott./Dr.=dottor, Dott.ssa=dottoressa, Prof.=professor, Avv.=avvocato
        Prof.ssa=professoressa, Ing.=ingegner, ad es.=ad esempio, p. es.=per esempio, n./n°/nº/nr.=numero, pag.=pagina
        tel.=telefono, ca.=circa, P.za/P.zza=piazza, V.le=viale, C.so=corso""",
    trailing="ecc./etc.=eccetera, a. C.=avanti Cristo, d. C.=dopo Cristo",
    function_words="""di del della dell a al alla all in nel nella e ed o per con su sul da dal è sono ha il lo la le i
        gli che non più tra fra oggi domani""",
    feminine=r"(?!(?:problema|programma|sistema|tema|promemoria|clima)$)"
    r"(?:.*(?:a|ione|tà)|luce|notte|chiave|classe|e?-?mail|foto|auto|ore|parte|canzone)(?<!milione)",
    feminine_cue="(?:all|dall|l)'",
    clock_cue="alle|dalle|le|ore",
    date_cue="il|dal|al|del",
    code_cue="codice|pin|telefono|ordine|cap",
    label_cue="sala|canale|binario|linea|opzione|zona|numero|livello|prema|premi",
    ordinal_marks="[ºª]",
    article="il|del|al|dal|nel|sul|un|tuo|suo|mio|(?:all|dell|nell|l)'",
    first_day="primo",
    of="di",
    masculine_forms=(("^uno$", "un"),),
    feminine_forms=(("^uno$", "una"),),
)

_PORTUGUESE = Table(
    signs="−=menos, +=mais, ±=mais ou menos, &=e, ×=vezes, ÷=dividido por, ≈=aproximadamente, <=menor que,"
    " >=maior que, #=número, equals=igual a",
    comma="vírgula",
    point="ponto",
    to="a",
    score="a",
    per="por",
    out_of="de",
    fractions="½=meio, ½f=meia, +½=e meio, +½f=e meia, ¼=um quarto, ¾=três quartos, ⅓=um terço, ⅔=dois terços",
    date="{day} de {month} de {year}",
    clock=("{hour} {hours}", "{hour} e {minute}"),
    currencies="€=euro:euros, $/US$=dólar:dólares, R$=real:reais, £=libra:libras, ¢=cêntimo:cêntimos",
    price="{whole} e {cents} {¢}",
    scales="milhão/milhões/mi=milhão:milhões, bilhão/bilhões/bi=bilhão:bilhões, mil=mil",
    units="seg=segundo:segundos, x=vez:vezes, kWh=quilowatt-hora:quilowatts-hora",
    leading="""Sr.=senhor, Sra.=senhora, Srta.=senhorita, Dr.=doutor, Dra.=doutora, Prof.=professor, Profa.=professora
        Eng.=engenheiro, Av.=avenida, p. ex.=por exemplo, n.º/nº/n°=número, pág.=página, tel.=telefone
        apto./ap.=apartamento, máx.=máximo, mín.=mínimo, Sta.=Santa""",
    trailing="""etc.=etcétera, aprox.=aproximadamente, Ltda.=limitada, a. C.=antes de Cristo
        d. C.=depois de Cristo""",
    function_words="""de do da dos das a à às ao em no na nos nas e ou por para pela com sem que é são está estão foi
        o os as até desde entre mais menos já não hoje agora amanhã ainda fica mas""",
    feminine=r"(?!(?:dia|mapa|\w*grama|problema|sistema|tema|idioma|clima)s?$)"
    r"(?:.*(?:as?|[çs]ão|[çs]ões|dades?|gem|gens)|(?:vez|luz|mulher|colher)(?:es)?|reuni(?:ão|ões)"
    r"|(?:noite|tarde|chave|parte|classe|foto|rede)s?)",
    plural="s",
    feminine_cue="às?|das",
    date_cue="dia|em|até|para",
    code_cue="código|pin|senha|telefone|protocolo|pedido|cep|ligue para",
    label_cue="sala|canal|portão|linha|opção|zona|número|nível|dia|digite|tecle",
    ordinal_marks=r"\.?[ºª]",
    article="o|do|no|ao|seu|teu|meu|um|dia",
    century="séculos?",
    of="de",
    feminine_forms=((r"\bum(?!.*ilh)", "uma"), ("dois(?!.*ilh)", "duas"), (r"(?<=[zch])entos(?!.*ilh)", "entas")),
)
_BRAZILIAN = replace(
    _PORTUGUESE,
    currencies=_PORTUGUESE.currencies + ", ¢=centavo:centavos",
    first_day="primeiro",
    mend=((",", ""),),
    numerals="pt_BR",
)

_DUTCH = Table(
    signs="−=min, +=plus, ±=plusminus, &=en, ×=keer, ÷=gedeeld door, ≈=ongeveer, <=kleiner dan, >=groter dan,"
    " #=nummer, equals=is",
    comma="komma",
    point="punt",
    to="tot",
    score="tegen",
    per="per",
    out_of="van de",
    fractions="½=een half, +½=en een half, ¼=een kwart, ¾=driekwart, ⅓=een derde, ⅔=twee derde",
    date="{day} {month} {year}",
    clock=("{hour} uur", "{hour} uur {minute}"),
    currencies="€=euro, $=dollar, £=pond, ¢=cent",
    price="{whole} {cents}",
    scales="miljoen/mln=miljoen, miljard/mld=miljard",
    units="°=graad:graden, u=uur, km∕u=kilometer per uur, sec=seconde:seconden, x=keer",
    leading="""dhr.=de heer, mevr./mw.=mevrouw, dr.=dokter, prof.=professor, bijv./bv.=bijvoorbeeld, o. a.=onder andere
        d. w. z.=dat wil zeggen, ca.=circa, nr.=nummer, tel.=telefoon, incl.=inclusief, excl.=exclusief, t∕m=tot en met
        i. v. m.=in verband met, m. b. t.=met betrekking tot, i. p. v.=in plaats van, max.=maximaal, blz.=bladzijde
        evt.=eventueel, ong.=ongeveer, St.=Sint""",
    trailing="""enz.=enzovoort, etc.=et cetera, a. u. b./aub=alstublieft, z. s. m.=zo snel mogelijk
        v. Chr.=voor Christus, n. Chr.=na Christus""",
    function_words="",
    feminine=NEVER,
    clock_cue="om",
    date_cue="op",
    code_cue=r"\w*code|pin|\w+nummer|telefoon",
    ordinal_marks=r"(?:e|de|ste)\b",
)

TABLES = {
    "de": _GERMAN,
    "es": _SPANISH,
    "es_419": replace(
        _SPANISH,
        currencies="€=euro:euros, $=peso:pesos, US$=dólar:dólares, £=libra:libras, ¢=centavo:centavos",
        first_day="primero",
        numerals="es",
    ),
    "fr": _FRENCH,
    "it": _ITALIAN,
    "nl": _DUTCH,
    "pt": _BRAZILIAN,
    "pt_PT": replace(_PORTUGUESE, numerals="pt"),
}

# CLDR's names of units. In the keys of a table, `∕` stands for the slash, which divides them.
UNITS = """
    %=concentr-percent, °/º=angle-degree, °C/ºC/° C=temperature-celsius, °F/ºF=temperature-fahrenheit
    km=length-kilometer, m=length-meter, cm=length-centimeter, mm=length-millimeter, m²/m2=area-square-meter
    km²=area-square-kilometer, m³/m3=volume-cubic-meter, l/L=volume-liter, ml/mL=volume-milliliter, cl=volume-centiliter
    dl=volume-deciliter, kg=mass-kilogram, g=mass-gram, mg=mass-milligram, µg/μg=mass-microgram, h=duration-hour
    min=duration-minute, s=duration-second, ms=duration-millisecond, km∕h=speed-kilometer-per-hour, W=power-watt
    kW=power-kilowatt, MW=power-megawatt, kWh=energy-kilowatt-hour, kcal=energy-kilocalorie, V=electric-volt
    mA=electric-milliampere, Hz=frequency-hertz, MHz=frequency-megahertz, GHz=frequency-gigahertz, lx=light-lux
    hPa=pressure-hectopascal, mbar=pressure-millibar, kB/KB=digital-kilobyte, MB=digital-megabyte, GB=digital-gigabyte
    TB=digital-terabyte, Mbit=digital-megabit, Gbit=digital-gigabit, m∕s=speed-meter-per-second
"""
