from dataclasses import replace

from .table import Table

SPANISH = Table(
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
    short_months="sep=septiembre",
    clock=("{hour}", "{hour} y {minute}"),
    currencies="€=euro:euros, $/US$/USD=dólar:dólares, £=libra:libras, ¢=céntimo:céntimos",
    price="{whole} con {cents}",
    scales="millón/millones/M=millón:millones, mil=mil",
    units="""seg=segundo:segundos, hs/hrs/hr=hora:horas, kWh=kilovatio hora:kilovatios hora
        Wh=vatio hora:vatios hora, mAh=miliamperio hora:miliamperios hora, dB=decibelio:decibelios
        ud./uds.=unidad:unidades, gr=gramo:gramos, cda./cdas./cda/cdas=cucharada:cucharadas
        cdta./cdtas./cdta/cdtas=cucharadita:cucharaditas, pts/pts.=punto:puntos
        lpm/bpm=latido por minuto:latidos por minuto, cts./cént.=céntimo:céntimos, x=vez:veces""",
    leading="""Sr.=señor, Sra.=señora, Srta.=señorita, Sres.=señores, Dr.=doctor, Dra.=doctora, Dña./Dª=doña
        Av./Avda.=avenida, Pza.=plaza, C∕=calle, P.º=paseo, Ctra.=carretera, Col.=colonia, Blvd.=bulevar
        p. ej.=por ejemplo, ej.=ejemplo, núm./n.º/nº/n°/nro.=número, pág.=página, tel./tfno./tlf.=teléfono
        dpto./depto.=departamento, máx.=máxima, mín.=mínima, Sta.=Santa, Lic.=licenciado, Ing.=ingeniero
        Prof.=profesor, C. P.=código postal, ext.=extensión, ref.=referencia, temp.=temperatura, vs./vs=contra""",
    trailing="""etc.=etcétera, EE. UU./EEUU=Estados Unidos, Ud./Vd.=usted, Uds.=ustedes, aprox.=aproximadamente
        a. m.=a eme, p. m.=pe eme, a. C.=antes de Cristo, d. C.=después de Cristo, incl.=incluido, dto.=descuento
        dcha.=derecha, izq./izda.=izquierda, s∕n=sin número, L-V=lunes a viernes, S. A.=ese a, S. L.=ese ele""",
    function_words="""de del a al en y o e u por para con sin que es son está están ha han se el la los las un una
        hasta desde entre más menos ya no hoy ahora mañana tras pues fue tiene sale sigue antes después""",
    feminine=r"(?!(?:día|mapa|\w+grama|problema|sistema|tema|idioma|clima|pijama|paraguas)s?$)"
    r"(?:.*(?:as?|ión|iones|[dt]ad|[dt]ades|tud|tudes)|vez|veces|luz|luces|mujer(?:es)?|imagen|imágenes"
    r"|(?:red|flor|señal|pared|sal|col|catedral|ley)(?:es)?|vo(?:z|ces)|cru(?:z|ces)|nue(?:z|ces)|raz[oó]n(?:es)?"
    r"|órdenes|orden|(?:torre|suite|tele|carne|leche|especie|nave|superficie|sede|madre|variable)s?"
    r"|(?:noche|tarde|calle|llave|parte|clase|foto|mano|moto|serie|fase|frase|base|fuente|nube|app)s?)"
    r"(?<!avión)(?<!aviones)(?<!camión)(?<!camiones)",
    plural="s",
    feminine_cue="las?",
    clock_cue="las?",
    date_cue="el|del|al|día",
    code_cue=r"código|pin|clave|teléfono|llam\w+\sal|pedido|localizador|(?:termina|acaba)\w*\sen"
    r"|terminación|dni|referencia"
    r"|folio|número\sde\s(?:cliente|cuenta|serie|seguimiento|incidencia|reserva|caso|póliza|confirmación)",
    label_cue="sala|canal|puerta|línea|opción|zona|número|nivel|andén|vía|planta|paso|habitación|terminal|pulse|marque",
    ordinal_marks=r"\.?(?:[ºª]|(?:er|[rdtmvn][oa])\b)",
    article="el|del|al|su|tu|mi|un",
    numbered="siglos?|cap[ií]tulo|parte|tomo|volumen|libro|acto|escena|título|anexo|fase",
    of="de",
    mend=(("veintiuno(?= mil)", "veintiún"), ("uno(?= mil)", "un"), ("décimo(?=[ps])", "decimo")),
    masculine_forms=(("veintiuno$", "veintiún"), ("uno$", "un"), ("(primer|tercer)o$", r"\1")),
    feminine_forms=(("uno$", "una"), ("ientos(?!.*mill)", "ientas")),
    conjunction="y",
    between_cue=r"entre(?:\slas?|\slos|\sel)?",
    over="sobre",
    version="versión",
    range_start="de",
    preposition="de|del|desde|en|a|al|con|por|para|entre|unos|unas|las?|los|el|un|durante|cada|hace|aproximadamente",
    score_cue="gan[óaé]|perd|pierde|venc|empat|marcador|partido|derrot|victoria|resultado",
    duration_cue=r"dura\w*|tarda\w*|quedan?|faltan?",
    web="@=arroba, ∕=barra, -=guion, _=guion bajo",
    compass="N=norte, E=este, S=sur, O=oeste, NE=noreste, NO=noroeste, SE=sureste, SO=suroeste",
    ranked="piso|puesto|lugar|grado|aniversario",
    ruler="{ordinal}",
    last_ordinal_ruler=10,
    first_edits=((r"(?<=\b[1-9])a(?= [a-z]{3})", "ª"), (r"\b[Mm]áx\.(?= (?:de )?[0-9]+ ?[^\W\d_º])", "máximo")),
)
LATIN_AMERICAN = replace(
    SPANISH,
    currencies="""€=euro:euros, $/MX$=peso:pesos, US$/USD=dólar:dólares, £=libra:libras, S∕=sol:soles
        ¢=centavo:centavos""",
    first_day="primero",
    numerals="es",
)
