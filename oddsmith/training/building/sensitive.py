"""Columns whose names say that they hold what a lender may not decide on. Age is not counted."""

import re
import unicodedata

# Each subject's words in English; in other languages that use Latin letters, without accents; and in other scripts.
# A word that often means something else, such as "genre", "kon" or "état", is left out.
_SUBJECTS = {
    "sex": (
        r"sex|(cust|client|app)?gender|(fe)?male|pregnan\w+|maternity",
        r"sex[eo]|sesso|genero|geschlecht\w*|geslacht|kjønn|køn|sukupuoli|płec|plec|pohlavi|cinsiyet\w*|kelamin|jantina"
        r"|gioi tinh|schwanger\w*|embaraz\w+|grossesse",
        r"^пол( клиента| заемщика)?$|^стать$|^φυλο$|الجنس\b|^लिंग$|性别|性別|성별|เพศ",
    ),
    "sexual orientation": (r"sexual\w*|lgbt\w*", r"sexuelle|sessuale|seksuele", r"性取向|性的指向"),
    "race or ethnicity": (
        r"race|racial|ethnic\w*|hispanic|latino|afam|caste|minority$|^(is )?(black|white)$",
        r"raza|raca|razza|rasse|etnia|ethnie|ethnisch\w*|etnici\w+",
        r"^раса$|национальность|民族|种族|種族|人種|인종",  # noqa: RUF001
    ),
    "national origin": (
        r"nationality|national origin|citizen(ship)?|foreigner|foreign (worker|born)|immigra\w+"
        r"|birth ?(country|place)|(country|place) of birth|native country",
        r"nationalit(e|ae?t|eit|et)|nacionalidade?|nazionalita|cittadinanza|staats(angehoe?rig|bue?rger)\w*"
        r"|geburts(land|ort)|geboorte(land|plaats)|(pays|lieu) (de )?naissance|(pais|lugar) (de )?nas?cimi?ento"
        r"|auslae?nder|obywatelstwo|narodowosc|uyruk|kewarganegaraan|quoc tich",
        r"гражданство|громадянство|الجنسية|国籍|國籍|국적|สัญชาติ",
    ),
    "religion": (
        r"religio\w+|creed",
        r"religi(ao|e|a)|konfession|wyznanie|agama|ton giao",
        r"религия|вероисповедание|الديانة|^धर्म$|宗教|종교|ศาสนา",
    ),
    "marital status": (
        r"marital\w*|(un)?married|marriage|divorced|widowed|(civil|family) status|^(is )?single$",
        r"(estado|etat|stato) ?civile?|situation (de )?famil\w+|matrimonial\w*|casad[oa]|familienstand|zivilstand"
        r"|verheiratet|burgerlijke ?staat|[cs]ivilstand|siviilisaaty|stan cywilny|rodinny stav|medeni"
        r"|perkawinan|pernikahan|hon nhan",
        r"семейное положение|сімейний стан|الحالة الاجتماعية|वैवाहिक|婚姻|婚否|[已既未]婚|결혼|혼인|สมรส",
    ),
    "disability": (
        r"disabilit\w+|^(is )?disabled$|handicap\w*",
        r"discapacidad|\w*behinder\w+|invalidit(e|a|eit)|niepełnosprawn\w+",
        r"инвалид|残疾|殘疾|障害者|장애인",
    ),
}
_BREAKS = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")


def _without_marks(text: str) -> str:
    return "".join(it for it in unicodedata.normalize("NFKD", text) if unicodedata.category(it)[0] != "M")


# Some scripts put no space between words, so theirs may be anywhere in a name.
_PATTERNS = {
    subject: re.compile(_without_marks(rf"\b({english}|{latin})\b|{others}"))
    for subject, (english, latin, others) in _SUBJECTS.items()
}


def sensitive_subject(name: str) -> str | None:
    """Returns what a column's name says that it holds, if that is sensitive.

    >>> sensitive_subject("CODE_GENDER"), sensitive_subject("État civil"), sensitive_subject("grace_days")
    ('sex', 'marital status', None)
    """
    words = _BREAKS.sub(" ", _without_marks(name)).strip().lower()
    return next((subject for subject, pattern in _PATTERNS.items() if pattern.search(words)), None)
