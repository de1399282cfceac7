"""What the reader knows of English. No word here belongs to one domain."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_IRREGULAR = {
    **dict.fromkeys(["am", "is", "are", "was", "were", "been", "being"], "be"),
    **dict.fromkeys(["has", "had", "having"], "have"),
    **{"held": "hold", "sat": "sit", "stood": "stand", "lying": "lie", "lies": "lie", "lay": "lie"},
    **{"goes": "go", "does": "do", "kept": "keep", "brought": "bring", "taken": "take", "built": "build"},
    **{"nothing": "nothing", "people": "person", "children": "child", "shelves": "shelf", "knives": "knife"},
}
_REWRITES = [
    (r"\bcannot\b|\bcan't\b|\bwon't\b", "must not"),
    (r"n't\b", " not"),
    (r"\b(it|that|there|what)'s\b", r"\1 is"),
    (r"(?:'d| would) (?:like|love|prefer)(?: to (?:see|have))?\b|\bwant to (?:see|have)\b", " want"),
    (r"'(?:d|ll)\b", " will"),
    (r"'(?:re|m)\b", " are"),
    (r"'ve\b", " have"),
    (r"\b(?:ha(?:s|ve)|(?:is|are) (?:required|supposed|meant|expected)) to\b|\b(?:is|are) to be\b", "must"),
    (r"\b(\w+)'s ([a-z]+(?: [a-z]+)?) is\b", r"the \2 of \1 is"),
    (r"(?<=\w)'s?(?!\w)", ""),
    (r"\bwhere (?:it is|they are)\b|\bin place\b|\b(?:stays?|remains?) put\b", "unmoved"),
    (r"\b(?:surface|floor) of the\b", ""),
    (r"\b(?:from (?:the )?)?bottom(?: to (?:the )?top|-to-top|[ -]up(?:wards?)?)\b", " , upward , "),
    (r"\b(?:from (?:the )?)?top(?: to (?:the )?bottom|-to-bottom|[ -]down(?:wards?)?)\b", " , downward , "),
    (r"\bupside[ -]down\b|\b(?:opposite|reverse) order\b|\bother way (?:a?round|up)\b", "reverse"),
    (r"\b(?:top|upper)[ -](?=left\b|right\b|side\b)", "top "),
    (r"\b(?:bottom|lower)[ -](?=left\b|right\b|side\b)", "bottom "),
    (r"\bon (?:the )?top of\b|\batop(?: of)?(?= (?!and\b)\w)", "on"),
    (r"\b(?:on|at)(?: the)?(?: very)? top\b(?! (?:left|right|side|shelf|drawer|row)\b)", "atop"),
    (
        r"\b(?:(?:along|together) with|alongside|accompanied by|accompan(?:y|ies)|as well as)\b"
        r"|\b(?:is|are) co-?located with\b",
        "plus",
    ),
    (r"\bits ([a-z]+(?: [a-z]+)?) is\b", r"the \1 of it is"),
    (r"\b(?:topped|covered|crowned|capped) (?:by|with)\b|\b(?:holds?|holding|props?) up\b", "under"),
    (r"\b(?:supported|held up|carried) by\b", "on"),
    (r"\b(?:is|are) home to\b|\b(?:is|are) occupied by\b", "contains"),
    (r"(?:,? and so|,? as|,? like) (?:is|are|does|do)\b(?! follows)|,? where there (?:is|are)\b", " plus"),
    (
        r",? where ((?:\w+ ){1,5}?)(?:also )?(?:is|are)(?: too| also| as well)?(?: \w+ed)?(?=\W*$)",
        r" plus \1",
    ),
    (r"\b[a-z]+ \d+ ?\(([a-z]+\d+)\)", r"\1"),
    (r"\bfinds? (?:itself|themselves|its way|their way)\b", "is"),
    (r"\bhim\b|\bher(?= (?:at|in|to|on|off)\b|\W*$)", "it"),
    (r"\bback where (?:it was|they were)\b", "unmoved"),
    (r"(?:\band|\bthen|,) (?:go|come|return|head)(?: back)? to\b", " ; to"),
    (r"\bfollowed by\b", "then"),
    (r"\b(start|begin)(s|ed|ing)? (?:out|off)\b", r"\1\2"),
    (r"\byou (?:will |can )?(?:find|see)\b", "is"),
    (r"\bside by side\b|\b(?:next to|beside|near) (?:them|the (?:tower|stack|pile))\b|\bnearby\b", " "),
    (r"\bover (?=(?:in|at|on|to)\b)|\bflat (?=on\b)", ""),
    (
        r"^there are (\w+ \w+s) ((?:in|on|at) (?:the )?\w+) ?[,:] ((?:\w+, )*\w+,? and \w+)\W*$",
        r"\1 \3 are \2",
    ),
    (r"\b(?:so|such) that\b|\bin order to\b|\bso as to\b", ";"),
    (r"\b(?:each|every) (?:one|of them)\b|\b(?:all|both) of them\b|\b(?:them|they) (?:all|both)\b", "them"),
    (r"\b(?:part|inside) of\b", "in"),
    (r"\bin the end\b|\bat the end\b|\bends? up\b|\bwinds? up\b", "eventually"),
    (r"\b(?:at|for) (?:the moment|present|first)\b|\b(?:to (?:start|begin) with|right now)\b", "currently"),
    (r"\b(?:at|in) the (?:start|beginning)\b", "currently"),
    (r"\bby itself\b|\bon its own\b|\bin (?:that|this) (?:order|sequence)\b|\bas follows\b|\bas well\b", " "),
    (r"\bto (?=(?:be|stay|remain|sit|rest|go|reach|eventually)\b)", ""),
]
_FUNCTION_WORDS = frozenset(["not", "nor", "for", "but", "off", "out", "and", "the", "all", "can", "her"])
_TOKEN = re.compile(r"\w++(?:-\w++)*+|\.\.\.?+|[,;:()\u2013\u2014]")


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """The same string for the forms of one word."""
    word = _IRREGULAR.get(word, word)
    if len(word) > 3 and word != "nothing":
        word = re.sub(r"ie[sd]$", "y", word)
        word = re.sub(r"(?<=\w{3})(?:ing|ed|(?<![su])s)$", "", word)
        word = re.sub(r"(?<=\w{3})e$", "", word)
        word = re.sub(r"(?<=\w{2})(\w)\1$", r"\1", word)
        word += "e" * (word in _FUNCTION_WORDS)  # "Note" is no "not".
    return word


def tokens(text: str) -> list[str]:
    """Lower-case words and punctuation, without accents, and with set expressions made one word."""
    text = unicodedata.normalize("NFKD", text.replace("\u2019", "'")).lower()
    text = " ".join("".join(letter for letter in text if not unicodedata.combining(letter)).split())
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return _TOKEN.findall(text)


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
NUMBERS = {word: value for value, word in enumerate(_NUMBER_WORDS.split())}
DETERMINERS = _stems(
    "the a an this that these those my your our his her its their all both each every another some"
)
PRONOUNS = frozenset(["it", "them", "they", "itself"])
NEGATIONS = _stems("not no never neither nor without avoid")
# These join the members of a list, or end a clause.
JOINERS = frozenset([",", "and", "plus", "with", "where", "(", ")"])
BREAKS = JOINERS | {
    ";",
    ":",
    "\u2013",
    "\u2014",
    "while",
    "whereas",
    "but",
    "then",
    "finally",
    "lastly",
    "which",
}
SEQUENCERS = frozenset(["then", "finally", "lastly"])
LOCATIVES = frozenset(["in", "at", "on", "to"])
SYNONYMS = {
    stem(word): meaning
    for meaning, words in {
        "on": "upon onto over above cover",
        "in": "into inside within",
        "at": "reach occupy",
        "under": "below beneath underneath support",
        "contain": "include receive host",
    }.items()
    for word in words.split()
}
INVERSES = {"under": "on", "contain": "in", "hold": "in"}
# A clause with one of these says something spatial, so it is not guessed at if no phrase has the word.
RELATIONS = (
    LOCATIVES | {"under", "atop"} | _stems("beside next near behind front between off from out adjacent")
)
# These make a sentence more than a list of facts.
HEDGES = _stems(
    "or either if unless except instead swap exchange switch other others except until least most"
)
POSTURES = _stems("be sit stand rest lie")
HANDLING = _stems("remove grab lift pick grasp unstack unload load find raise")
SWAPS = _stems("swap exchange switch")
REVERSALS = _stems("reverse invert flip")
MODALS = _stems("should must need ought shall want wish eventually please")
GOAL_NOUNS = _stems("goal objective task aim mission desired final target request job")
SCENE_WORDS = _stems("currently initially initial current now start begin originally presently scene")
COMMANDS = _stems(
    "put place move stack bring take get make build create carry deliver transport send set arrange "
    "rearrange reverse invert flip swap turn fetch leave keep ensure serve prepare give return drop pile "
    "transfer relocate shift ship lay have do go gather collect assemble haul ferry fly drive restack rebuild"
)
# Words that add nothing to a fact.
FILLERS = (
    DETERMINERS
    | MODALS
    | COMMANDS
    | GOAL_NOUNS
    | SCENE_WORDS
    | _stems(
        "be of there here i we you me us he she will can could would also too just still already only again "
        "directly simply individually separately respectively alone similarly likewise meanwhile moreover "
        "additionally furthermore specifically namely sit stand rest lie stay remain locate situate position "
        "perch balance station found reside wait park arrive belong name call label known identify classify "
        "available present number as following single several various total for by back down up like yet so"
    )
)
# Ordinary words that a text would hardly use as names.
COMMON = _stems(
    "about across after against along among amongst around before during since through throughout toward "
    "via when once how why what who whose because than very quite more less much many few any such same own "
    "different certain specific given last next new old respective corresponding hi hello thanks thank okay "
    "contain include ok yes let see look use try help ready whole entire complete finish done note however "
    "thus therefore somebody someone something everybody everyone nobody anything anyone"
)
ARRANGEMENTS = _stems("tower pile stack thing object item order")
ABSTRACTIONS = ARRANGEMENTS | _stems(
    "configuration arrangement state setup situation scenario game problem puzzle way layout condition "
    "destination result world time place one top bottom middle base"
)
