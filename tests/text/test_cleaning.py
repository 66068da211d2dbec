import numpy as np
import pytest
from simplemma.strategies import DictionaryLookupStrategy

from replicate.text.cleaning import build_cleaner
from replicate.text.languages import LANGUAGE_CODES, build_lemmatizer, get_word_list
from replicate.text.tokenization import tokenize_texts

#: For each language, a negated phrase and, after "|", opinion words. A language model wrote them.
PHRASES = {
    "ar": "ليس جيد|جيد ممتاز سيء رائع",
    "ast": "nun ye bonu|bonu malu",
    "bg": "не е добър|добър добре лош отличен ужасен евтин",
    "ca": "no és bo|bo bé dolent millor pitjor",
    "cs": "není dobrý|dobrý dobře špatný skvělý lepší",
    "cy": "ddim yn dda|da gwael",
    "da": "ikke godt og ikke rent|godt dårlig bedre bedst rent",
    "de": "nicht gut|gut schlecht besser toll leider",
    "el": "δεν είναι καλό|καλό καλά καλα κακό τέλειο ωραία καλύτερο χειρότερο άριστα δυστυχώς",
    "en": "isn't good|good well bad better best worse great",
    "enm": "nat good|good",
    "eo": "ne bona|bona bone malbona bonan",
    "es": "no es bueno|bueno buenas bien malo mal mejor peor genial",
    "et": "pole hea|hea halb hästi",
    "fa": "خوب نیست|خوب بد عالی بهتر بهترین افتضاح خراب قشنگ زیبا ضعیف مناسب راضی بدتر",
    "fi": "ei ole hyvä|hyvä hyvin hyvät huono parempi paras loistava",
    "fr": "n'est pas bon|bon bonne bien mauvais mal meilleur pire",
    "ga": "níl sé go maith|maith dona",
    "gd": "chan eil math|math dona",
    "gl": "non é bo|bo ben malo mellor",
    "grc": "οὐ καλός|καλός κακός",
    "gv": "cha nel mie|mie olk",
    "he": "לא טוב|טוב רע מצוין גרוע",
    "hi": "अच्छा नहीं है|अच्छा खराब बढ़िया",
    "hr": "nije dobro|dobro loše odlično bolje",
    "hu": "nem jó|jó jól rossz jobb kiváló",
    "hy": "լավ չէ|լավ վատ",
    "id": "tidak bagus|bagus baik buruk jelek",
    "is": "ekki gott|gott slæmt",
    "it": "non è buono|buono buona bene male meglio peggio migliore ottimo",
    "ja": "部屋は良くないです|良い 悪い 最高 いい",
    "ka": "არ არის კარგი|კარგი ცუდი",
    "ko": "안 좋아요|좋아요 좋아 나빠요 최고",
    "la": "non bonus|bonus bene malus",
    "lb": "net gutt|gutt schlecht",
    "lt": "nėra geras|geras gerai blogas",
    "lv": "nav labs|labs labi slikts",
    "mk": "не е добар|добар лош",
    "ml": "നല്ലത് അല്ല|നല്ലത് മോശം",
    "ms": "tidak baik|baik bagus buruk",
    "nb": "ikke bra|bra god dårlig bedre",
    "nl": "niet goed|goed slecht beter prima",
    "nn": "ikkje bra|bra god dårleg",
    "pl": "nie jest dobry|dobry dobrze zły źle lepszy świetny",
    "pt": "não é bom|bom boa bem mau ruim melhor pior ótimo",
    "ro": "nu este bun|bun bună bine rău prost excelent",
    "ru": "не хорошо|хорошо хороший плохо лучше хуже прекрасно отлично",
    "se": "ii buorre|buorre heittot",
    "sk": "nie je dobrý|dobrý dobre zlý",
    "sl": "ni dober|dober dobro slab slabo lepo odlično boljši",
    "sq": "nuk është mirë|mirë keq",
    "sr": "није добро|добро лоше dobro loše",
    "sv": "inte bra|bra god fin fint dålig bättre bäst sämre sämst värre långsamt",
    "sw": "si nzuri|nzuri mbaya",
    "th": "ห้องไม่สะอาด|ดี แย่ สะอาด ถูก",
    "tl": "hindi maganda|maganda mahusay pangit",
    "tr": "iyi değil|iyi İyi kötü güzel harika",
    "uk": "не добре|добре погано краще гірше чудово",
    "zh": "房间不干净|好 差 不错 很好",
}


def clear_caches():
    build_lemmatizer.cache_clear()
    build_cleaner.cache_clear()


@pytest.fixture
def without_dictionaries(monkeypatch):
    """Disable lemmatization, because the largest dictionaries take seconds to load."""
    monkeypatch.setattr(DictionaryLookupStrategy, "get_lemma", lambda *_: None)
    clear_caches()
    yield
    clear_caches()


def assert_negations_and_opinions_are_kept(language):
    negated_phrase, opinion_words = PHRASES[language].split("|")
    negations = set(get_word_list("negations", language))
    phrase_lemmas = set(tokenize_texts([negated_phrase], language)[0].split())
    assert phrase_lemmas & negations
    assert phrase_lemmas - negations
    for word in opinion_words.split():
        assert tokenize_texts([word], language)[0] not in {"", *negations}, word


@pytest.mark.parametrize(
    ("text", "language", "expected_lemmas"),
    [
        ("The ROOMS were 100% clean; a guest's x-ray!", "en", "room clean guest ray"),
        ("isn&#039;t &quot;good&quot;<br />bad", "en", "not good bad"),
        ("good&lt;br&gt;bad <a href='x'>link</a>", "en", "good bad link"),
        ("price < value but quality > size", "en", "price value quality size"),
        ("No, never. I can’t, dont, cannot", "en", "no never not not not"),
        ("didn`t, doesn&amp;#39;t, didnâ€™t, wasn鈥檛", "en", "not not not not"),
        ("didn;t, wasn t, don\\'t, won\ufffdt, can‘t", "en", "not not not not not"),
        ("Works well,\\nnothing missing, without cafÃ©", "en", "work well nothing miss without café"),
        ("CAFÉ—cafe\u0301 😀good", "en", "café café good"),
        ("Die Häuser sind nicht schön", "de", "haus nicht schön"),
        ("l'hôtel et les chambres", "fr", "hôtel chambre"),
        ("Красивые комнаты", "ru", "красивый комната"),
        ("好 酒店 अच्छा", "en", "好 酒店 अच्छा"),
        (None, "en", ""),
        (np.nan, "en", ""),
    ],
)
def test_cleaning_gives_expected_lemmas(text, language, expected_lemmas):
    assert list(tokenize_texts([text], language)) == [expected_lemmas]


@pytest.mark.parametrize("language", LANGUAGE_CODES)
def test_stop_word_removal_keeps_negations_and_opinions(language, without_dictionaries):
    assert_negations_and_opinions_are_kept(language)


@pytest.mark.parametrize("language", ["cs", "es", "fa", "fr", "it", "sl"])
def test_lemmatization_keeps_negations_and_opinions(language):
    assert_negations_and_opinions_are_kept(language)


def test_lemmatization_keeps_negation_affix_as_separate_token():
    assert list(tokenize_texts(["nefunguje", "funguje"], "cs")) == ["ne fungovat", "fungovat"]
