"""Domain stop words, which name no aspect: opinion words, hedges, light verbs, quantities and dates."""

from functools import cache

from replicate.text.languages import get_word_list, parse_language_codes

_GENERIC_TERMS = {
    "en": """
    good great nice fine excellent wonderful amazing awesome fantastic fabulous superb outstanding perfect
    lovely terrific brilliant incredible exceptional decent okay ok average mediocre super favorite best
    bad poor terrible horrible awful dreadful worst worse better wrong negative positive disgust ridiculous
    love like enjoy hate dislike recommend disappoint disappointment disappointing impress impressive please
    pleased happy unhappy glad sad sorry satisfy excite thrill surprise regret avoid complain complaint thank
    waste junk garbage crap trash useless worthless cool fun beautiful absolute delight
    thanks wow problem issue experience review reviewer star rating opinion overall
    really just quite pretty extremely absolutely definitely highly totally completely truly simply actually
    probably maybe certainly especially fairly slightly unfortunately honestly basically literally exactly
    immediately twice despite easily quickly perfectly nicely
    usually generally finally instead unless sure yes real kind sort type bit little lot plenty couple half
    entire total rest plus far able possible different
    say tell ask think thought know believe guess suppose hope wish want need expect feel felt look make come
    let try use decide consider mention notice mean happen start end turn leave bring buy purchase receive
    thing stuff way fact reason point idea course case matter people person guy place product item
    time day week month year today ago second long soon later early weekend st nd rd morning afternoon evening
    wife husband son daughter friend mother mom father dad parent brother sister grandson granddaughter niece
    nephew com hell
    new old well right high low big large huge main whole particular certain specific various multiple extra
    previous current original final additional similar usual normal regular simple clear true fair extreme
    away apart forward ahead straight soon till anymore somewhat barely hardly mainly seriously obviously
    apparently clearly sadly eventually recently currently originally initially directly frankly personally
    constantly simply nearly essentially likely unlikely literally super overly alot eat drink order buying
    bunch possibly later report regard stop gonna gotta kinda sorta poorly badly horribly won don haven yeah
    oh hey etc ve ll seem appear tend continue stay run set send check choose pick follow provide offer
    include contain add allow require manage remain begin bother care help deal handle prefer compare suggest
    plan wonder agree realize imagine forget remember appreciate assume understand figure discover state claim
    note shop sell own share spend save change create talk speak sit stand live minute hour moment period past
    future life world home house family kid child man woman lady everybody number piece part area version
    result attempt chance opportunity effort situation comment suggestion purpose sense difference attention
    benefit downside drawback flaw fault con pro trouble shame pity mistake concern gripe criticism weakness
    mess annoy annoying frustrate frustrating frustration upset angry mad stupid dumb silly suck lame joke
    crappy unacceptable unimpressed underwhelm underwhelming meh worry afraid unfortunate nasty gross weird
    strange odd lack lose important necessary interesting favourite
    """,
    "de": "gut toll super prima schön perfekt hervorragend schlecht schrecklich furchtbar empfehlen "
    "empfehlenswert zufrieden enttäuschen enttäuschung leider gern gerne wirklich stern",
    "es": "bueno buen bien excelente genial perfecto estupendo malo mal pésimo horrible recomendar "
    "recomendable encantar gustar volver repetir decepción experiencia estrella",
    "fr": "bon bien excellent super parfait génial mauvais nul horrible recommander adorer aimer revenir "
    "décevoir déception satisfaire ravir vraiment expérience étoile",
    "it": "buono bene ottimo eccellente perfetto fantastico cattivo pessimo orribile consigliare piacere "
    "tornare deludere delusione soddisfare davvero esperienza stella",
    "nl": "goed prima geweldig perfect uitstekend top slecht vreselijk aanrader aanraden tevreden "
    "teleurstellen helaas echt ervaring ster",
    "pt": "bom bem ótimo excelente perfeito maravilhoso mau ruim péssimo horrível recomendar adorar gostar "
    "voltar decepção satisfazer experiência estrela",
}
#: What a customer does because of a problem. These are consequences, and an aspect is a cause.
_CONSEQUENCE_TERMS = {
    "en": "return returned cancel cancell cancellation unsubscribe renew reorder rebuy throw toss discard "
    "donate exchange replace replacement refund quit beware warn"
}
#: The keys of the months and the weekdays in dateparser's locale data.
_CALENDAR_KEYS = """
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
"""
#: The maximum length of a form that is an abbreviation whenever a longer form exists, such as "jun".
MAX_SHORT_ABBREVIATION_LENGTH = 3
#: The maximum length of any abbreviation, such as "sept".
MAX_ABBREVIATION_LENGTH = 4
#: The maximum length of an inflectional suffix: "март" is not an abbreviation of "марта".
MAX_SUFFIX_LENGTH = 2


def _is_abbreviation(form: str, longest_form: str) -> bool:
    omitted_length = len(longest_form) - len(form)
    if len(form) <= MAX_SHORT_ABBREVIATION_LENGTH:
        return omitted_length > 0
    return len(form) <= MAX_ABBREVIATION_LENGTH and omitted_length > MAX_SUFFIX_LENGTH


def _get_calendar_terms(code: str) -> set[str]:
    """Return the full names of the months and the weekdays, if dateparser has the language.

    dateparser lists each name together with its abbreviations, which can be other words, such as "sat".
    """
    from dateparser.data import language_order  # slow to import
    from dateparser.languages.loader import default_loader

    if code not in language_order:
        return set()
    locale_data = default_loader.get_locale(code).info
    terms: set[str] = set()
    for key in _CALENDAR_KEYS.split():
        forms = locale_data[key]
        longest_form = max(forms, key=len)
        terms.update(form.lower() for form in forms if not _is_abbreviation(form, longest_form))
    return terms


@cache
def get_generic_terms(language: str) -> frozenset[str]:
    """Return a language's negations, months and weekdays, and its other generic terms if it has a list."""
    terms = set(get_word_list("negations", language))
    for code in parse_language_codes(language):
        terms.update(_GENERIC_TERMS.get(code, "").split())
        terms.update(_CONSEQUENCE_TERMS.get(code, "").split())
        terms.update(_get_calendar_terms(code))
    return frozenset(terms)
