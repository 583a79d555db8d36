from .table import Table

FRENCH = Table(
    signs="−=moins, +=plus, ±=plus ou moins, &=et, ×=fois, ÷=divisé par, ≈=environ, <=inférieur à, >=supérieur à,"
    " #=numéro, equals=égale",
    comma="virgule",
    point="point",
    to="à",
    score="à",
    by="sur",
    per="par",
    out_of="sur",
    fractions="""½=un demi, ½f=une demi, +½=et demi, +½f=et demie, ¼=un quart, ¾=trois quarts, ⅓=un tiers
        ⅔=deux tiers""",
    date="{day} {month} {year}",
    short_months="fév=février, jan=janvier",
    clock=("{hour} {hours}", "{hour} {hours} {minute}"),
    currencies="€=euro:euros, $=dollar:dollars, £=livre:livres, CHF=franc:francs, ¢=centime:centimes",
    price="{whole} {cents}",
    scales="million/millions/M=million:millions, milliard/milliards/Md/Mds=milliard:milliards",
    units="""km∕h=kilomètre-heure:kilomètres-heure, Go=gigaoctet:gigaoctets, Mo=mégaoctet:mégaoctets
        mn=minute:minutes, Ko/ko=kilooctet:kilooctets, To=téraoctet:téraoctets, j=jour:jours, x=fois
        sec=seconde:secondes, pts=point:points, Wh=wattheure:wattheures, mAh=milliampère-heure:milliampères-heure
        dB=décibel:décibels, pers.=personne:personnes, c. à s./c. à soupe/càs=cuillère à soupe:cuillères à soupe
        c. à c./c. à café/càc=cuillère à café:cuillères à café, bpm=battement par minute:battements par minute
        ct/cts=centime:centimes, tr=tour:tours""",
    leading="""M.=Monsieur, MM.=Messieurs, Mme=Madame, Mlle=Mademoiselle, Dr/Dr.=Docteur, Pr=Professeur, av.=avenue
        bd/bd.=boulevard, p. ex./par ex.=par exemple, ex.:=exemple:, c.-à-d.=c'est-à-dire, n°/nº=numéro
        tél.=téléphone, env.=environ, th.=thermostat, St=Saint, Ste=Sainte, RDV/rdv=rendez-vous
        appt/appt./apt.=appartement, bât.=bâtiment, réf.=référence, temp.=température, vs/vs.=contre
        c. à s.=cuillère à soupe, c. à c.=cuillère à café""",
    trailing="""etc.=et cetera, svp/SVP/s.v.p.=s'il vous plaît, av. J.-C.=avant Jésus-Christ, HT=hors taxes
        apr. J.-C.=après Jésus-Christ, max.=maximum, min.=minimum, RDC=rez-de-chaussée, arr.=arrondissement""",
    function_words="de du des d à au aux en et ou par pour avec sans sur dans est sont a ont le la les l qui que plus",
    feminine=r"(?!(?:\w+aire|silence|incendie|parapluie|magazine|portefeuille|million)s?$)"
    r"(?:.*(?:[tsxng]ion|[^ô]té|tte|lle|nne|sse|ure|ine|ute|[ae]nce|(?<!lyc|mus)ée|ie|ière|ande|onde"
    r"|[aeiou]se|che|ade|ive|(?<!mod|hic)ule)"
    r"|fois|nuit|porte|fenêtre|lampe|chambre|place|alarme|page|pièce|pomme|tomate|table|chanson|cuillère|autre|note"
    r"|étoile|boîte|caméra|pizza|facture|photo|maison|ampoule|offre|course|ligne|erreur|alerte|carte|visite|réponse"
    r"|zone|étape|liste|vidéo|banane|orange|boisson|saison|clé|fuite|demi|salle|playlist|scène|victoire"
    r"|défaite|escale)s?",
    plural="s",
    date_cue="le|du|au",
    code_cue=r"code(?!\spostal)|pin|commande|dossier|termin\w+\spar|finissant\spar|référence|numéro\sde\s\w+",
    label_cue="salle|chaîne|quai|voie|ligne|option|zone|numéro|niveau|étape|chambre|terminal|tapez",
    ordinal_marks=r"(?:ers?|[èe]?res?|i?[èe]mes?|es?|ᵉʳ?|n?de?)\b",
    first_day="premier",
    of="de",
    feminine_forms=((r"\bun$", "une"), ("premier$", "première")),
    conjunction="et",
    between_cue="entre",
    over="sur",
    version="version",
    always="vingt-quatre heures sur vingt-quatre",
    clock_range=("de", "à"),
    preposition="de|du|des|en|à|au|avec|par|pour|entre|dans|sous|environ|pendant|les|le|sur",
    score_cue="gagn|perd|battu|match|score|victoire|défaite|mène|impos|inclin",
    duration_cue=r"dure\w*|durée|reste",
    web="@=arobase, ∕=slash, -=tiret, _=tiret bas",
    compass="N=nord, E=est, S=sud, O=ouest, NE=nord-est, NO=nord-ouest, SE=sud-est, SO=sud-ouest",
    ruler="{cardinal}",
    numbered="chapitre|partie|tome|volume|livre|acte|scène|titre|annexe|phase",
    first_edits=(
        (r"\b([Mm](?:in|ax))\.?(?=:? -?[0-9,]+ ?°)", r"\1imum"),
        (r"\b([0-9]+) ?€ ?([0-9]{2})\b(?! ?[%€])", r"\1,\2€"),
        (r"(?<=[a-z] )Ier\b", "premier"),
        (r"(?<=\b[Dd]u )1(?= au [0-9])", "1er"),
    ),
    last_edits=(
        (r"\bzéro\sheure\b", "minuit"),
        (r"\b([Dd]|qu)e (une?)\b(?!\s(?:à|virgule))", r"|\1'\2"),
        (r"(illions?|illiards?)\sde ((?!hér|haut)[aeiouéh]\w*)", r"\1|d'\2"),
    ),
)
