from .table import Table

ITALIAN = Table(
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
    units="""%=per cento, kWh=chilowattora, Wh=wattora, mAh=milliampereora, sec=secondo:secondi, dB=decibel
        gr=grammo:grammi, gg/gg.=giorno:giorni, mq=metro quadro:metri quadri, pz/pz.=pezzo:pezzi
        bpm=battito al minuto:battiti al minuto, km∕h=chilometro orario:chilometri orari, x=volta:volte""",
    leading="""Sig.=signor, Sig.ra=signora, Dott./Dr.=dottor, Dott.ssa=dottoressa, Prof.=professor, Avv.=avvocato
        Prof.ssa=professoressa, Ing.=ingegner, ad es.=ad esempio, p. es.=per esempio, es.=esempio, pag.=pagina
        n./n°/nº/nr./num.=numero, tel.=telefono, cell.=cellulare, ca.=circa, P.za/P.zza=piazza, V.le=viale, C.so=corso
        Gent.le=gentile, Egr.=egregio, int.=interno, rif.=riferimento, cod.=codice, temp.=temperatura, vs/vs.=contro""",
    trailing="""ecc./etc.=eccetera, a. C.=avanti Cristo, d. C.=dopo Cristo, q. b.=quanto basta, incl.=inclusa
        S.p.A.=spa, S.r.l.=esse erre elle""",
    function_words="""di del dei degli delle della dell
        a al alla all in nel nella e ed o per con su sul da dal è sono ha il lo la le i
        gli che non più tra fra oggi domani""",
    feminine=r"(?!(?:problema|programma|sistema|tema|promemoria|clima)$)"
    r"(?:.*(?:a|ione|tà|trice)|luce|notte|chiave|classe|e?-?mail|foto|auto|ore|parte|canzone|rete|serie"
    r"|app|mano|moto|radio|bici|tv|frase|fase|dose|torre|nave|parete|voce|noce|chat|playlist|immagine)(?<!milione)",
    feminine_cue="(?:all|dall|l)'",
    clock_cue="alle|dalle|le|ore",
    date_cue="il|dal|al|del|(?:dall|all|dell|l)'",
    code_cue=r"codice|pin|telefono|ordine|cap|(?:termina|finisce)\w*\s(?:con|in|per)|pratica"
    r"|numero\s(?:verde|cliente|di\s(?:serie|conto|spedizione|prenotazione))",
    label_cue="sala|canale|binario|linea|opzione|zona|numero|livello|passo|camera|terminal|prema|premi",
    ordinal_marks="[ºª]",
    article="il|del|al|dal|nel|sul|un|tuo|suo|mio|(?:all|dell|nell|l)'",
    first_day="primo",
    of="di",
    masculine_forms=(("^uno$", "un"),),
    feminine_forms=(("^uno$", "una"),),
    conjunction="e",
    between_cue="tra le|fra le|tra i|fra i|tra il",
    over="su",
    version="versione",
    range_start="da",
    preposition="di|da|dal|dai|dalle|in|a|al|ai|sui|con|per|tra|fra|entro|circa|ogni|ore|le|i|il|del|dopo",
    clock_range=("dalle", "alle"),
    score_cue="vint|vince|pers[oa]|perde|battut|pareggi|partita|risultato|vittoria|sconfitt",
    duration_cue=r"dura\w*|mancano|restano",
    web="@=chiocciola, ∕=slash, -=trattino, _=trattino basso",
    compass="N=nord, E=est, S=sud, O=ovest, NE=nord-est, NO=nord-ovest, SE=sud-est, SO=sud-ovest",
    ranked="piano|posto|tentativo|anniversario|turno|tempo|minuto",
    ruler="{ordinal}",
    numbered="capitolo|parte|tomo|volume|libro|atto|scena|canto|allegato|fase",
    mend=((",", ""), (r"(?<=\w)tre\b", "tré")),
    first_edits=(
        (r"(?<=[l'] )([0-9]{1,3})'(?![\w'])", r"\1º"),
        (r"\b([Mm])ax\.?(?=:? -?[0-9,]+ ?[°º])", r"\1assima"),
        (r"\b([Mm])in\.?(?=:? -?[0-9,]+ ?[°º])", r"\1inima"),
        (r"\b([Mm])ax\.?(?= [0-9])", r"\1assimo"),
        (
            r"\b((?:[Ii]n|[Tt]ra|[Ff]ra|[Ee]ntro|[Pp]er|[Cc]irca|[Oo]gni|[Dd]opo"
            r"|[Ss]ui) [0-9]+)[-–](?=[0-9]+ ?[^\W\d])",
            r"\1 o ",
        ),
    ),
    last_edits=(
        (r"\bl'primo", "il primo"),
        (r"ll'primo", "l primo"),
        (r"\b(all|dall|l)e una\b", r"|\1'una"),
        (r"\buna\s(?=or[ae]\b|[aeiou]\w{3})", "|un'"),
        (r"\bil (?=uno\b|otto|ottant|undici)", "|l'"),
    ),
)
