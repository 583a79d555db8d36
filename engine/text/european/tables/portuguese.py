from dataclasses import replace

from .table import Table

_PORTUGUESE = Table(
    signs="−=menos, +=mais, ±=mais ou menos, &=e, ×=vezes, ÷=dividido por, ≈=aproximadamente, <=menor que,"
    " >=maior que, #=número, equals=igual a",
    comma="vírgula",
    point="ponto",
    to="a",
    score="a",
    by="por",
    per="por",
    out_of="de",
    fractions="½=meio, ½f=meia, +½=e meio, +½f=e meia, ¼=um quarto, ¾=três quartos, ⅓=um terço, ⅔=dois terços",
    date="{day} de {month} de {year}",
    clock=("{hour} {hours}", "{hour} e {minute}"),
    currencies="€=euro:euros, $/US$=dólar:dólares, R$=real:reais, £=libra:libras, ¢=cêntimo:cêntimos",
    price="{whole} e {cents} {¢}",
    scales="milhão/milhões/mi=milhão:milhões, bilhão/bilhões/bi=bilhão:bilhões, mil=mil",
    units="""seg=segundo:segundos, x=vez:vezes, kWh=quilowatt-hora:quilowatts-hora, Wh=watt-hora:watts-hora
        hs/hrs=hora:horas, mAh=miliampere-hora:miliamperes-hora, dB=decibel:decibéis, un./unid.=unidade:unidades
        pts=ponto:pontos, bpm=batimento por minuto:batimentos por minuto, xíc.=xícara:xícaras""",
    leading="""Sr.=senhor, Sra./Sr.ª=senhora, Srta.=senhorita, Dr.=doutor, Dra./Dr.ª=doutora, Prof.=professor
        Profa.=professora, Eng.=engenheiro, Av.=avenida, Al.=alameda, Rod.=rodovia, Pça.=praça, p. ex.=por exemplo
        ex.:=exemplo:, n.º/nº/n°=número, pág.=página, tel.=telefone, apto./apto/ap./apt.=apartamento, bl.=bloco
        séc.=século
        máx.=máxima, mín.=mínima, Sta.=Santa, ref.=referência, temp.=temperatura, obs.=observação, vs./vs=contra""",
    trailing="""etc.=etcétera, aprox.=aproximadamente, Ltda./Lda.=limitada, a. C.=antes de Cristo
        d. C.=depois de Cristo, Dto./Dt.º=direito, Esq.=esquerdo, s∕n=sem número, a. a.=ao ano, a. m.=ao mês
        incl.=incluído""",
    function_words="""de do da dos das a à às ao aos após em no na nos nas e ou por para pela com sem que é são
        está estão foi
        o os as até desde entre mais menos já não hoje agora amanhã ainda fica mas""",
    feminine=r"(?!(?:dia|mapa|\w*grama|problema|sistema|tema|idioma|clima|quilobyte)s?$|coraç)"
    r"(?:.*(?:as?|[çs]ão|[çs]ões|dades?|gem|gens)|(?:vez|luz|mulher|colher|cor|flor|voz|noz)(?:es)?|(?:reuni"
    r"|conex|sugest|quest)(?:ão|ões)"
    r"|(?:noite|tarde|chave|parte|classe|foto|rede|série|fase|maçã|alface|manhã|equipe|tv)s?"
    r"|(?:mão|mãe|moto|fonte|ponte|frase|árvore|parede|torre|dose|base|suíte|lente|irmã)s?|(?:nuve|orde)(?:m|ns))",
    plural="s",
    feminine_cue="às?|das",
    date_cue=r"dia|em|até|para|de|a|\w+-feira,?|sábado,?|domingo,?",
    code_cue=r"código|pin|senha|telefone|protocolo|pedido|encomenda|cep|cpf|nif|ligue\spara|(?:cartão|com|de)\sfinal"
    r"|termina\w*\sem|número\sd[aeo]\s(?:chamado|conta|cliente|série|reserva|voo)",
    label_cue="sala|canal|portão|linha|opção|zona|número|nível|dia|passo|quarto|terminal|plataforma|digite|tecle",
    ordinal_marks=r"\.?[ºª]",
    article="o|do|no|ao|seu|teu|meu|um|dia",
    numbered="séculos?|cap[ií]tulo|parte|tomo|volume|livro|ac?to|cena|título|anexo|fase",
    of="de",
    feminine_forms=((r"\bum(?!.*ilh)", "uma"), ("dois(?!.*ilh)", "duas"), (r"(?<=[zch])entos(?!.*ilh)", "entas")),
    conjunction="e",
    between_cue=r"entre(?:\s[ao]s)?",
    over="por",
    version="versão",
    always="vinte e quatro horas por dia",
    range_start="de",
    preposition="de|do|das|dos|desde|em|a|às|com|por|para|entre|uns|umas|os|as|durante|cada|há|até|aproximadamente",
    clock_range=("das", "às"),
    score_cue="ganh|perd|venc|empat|placar|jogo|partida|derrot|vitória|resultado|bateu",
    duration_cue=r"dura\w*|leva\w*|demora\w*|faltam?|restam?|timer|temporizador|cronômetro|dormiu|em|por|daqui\sa",
    web="@=arroba, ∕=barra, -=hífen, _=underline",
    compass="N=norte, E/L=leste, S=sul, O=oeste, NE=nordeste, NO=noroeste, SE=sudeste, SO=sudoeste",
    ranked="andar|lugar|piso|ano|tempo|turno|aniversário",
    ruler="{ordinal}",
    last_ordinal_ruler=10,
    first_edits=(
        (r"(^|\b[a-zé]+:? )R\.(?= )", r"\1Rua"),
        (r"\b([Mm])áx\.(?= (?:de )?[0-9]+ ?[^\W\d_º])", r"\1áximo"),
        (r"(?<=[a-zç] )[x×](?= [A-Z])", "contra"),
    ),
)
BRAZILIAN = replace(
    _PORTUGUESE,
    currencies=_PORTUGUESE.currencies + ", ¢=centavo:centavos",
    first_day="primeiro",
    mend=((",", ""),),
    numerals="pt_BR",
)
EUROPEAN_PORTUGUESE = replace(_PORTUGUESE, numerals="pt")
