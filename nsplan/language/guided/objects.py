"""Has a small model find the objects that a text names. A name is always a run of the text's own words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from nsplan.language.asking import fragment
from nsplan.language.guided.cues import Cues
from nsplan.language.guided.interview import Blank, Interview
from nsplan.language.guided.wording import spoken
from nsplan.language.mentions import Mentions
from nsplan.language.sentences import Sentence
from nsplan.language.task import TaskText
from nsplan.language.words import FUNCTION_WORDS, name_words, number, stem
from nsplan.pddl.model.formulas import OBJECT

_LONGEST_NAME = 3
_MOST_OF_A_KIND = 12


def find_objects(
    task: TaskText, sentences: Sequence[Sentence], cues: Cues, interview: Interview
) -> dict[str, str]:
    """The model lists them by type; then it is asked about each noun phrase that it has passed over."""
    examples = task.folder.examples[:1]
    usual = {name: kind for example in examples for name, kind in example.problem.objects.items()}
    kinds = list(dict.fromkeys([*task.vocabulary.leaf_types, *usual.values()])) or [OBJECT]
    spans = list(dict.fromkeys(" ".join(span) for s in sentences for span in _spans(s.words, cues)))

    def question(text: str) -> str:
        return fragment("list_objects", text=text, kinds=", ".join(kinds))

    names = {kind: [spoken(name) for name in usual if usual[name] == kind] for kind in kinds}
    shots = [(question(" ".join(example.text.split())), names) for example in examples]
    text = question(" ".join(sentence.text for sentence in sentences))
    listed = interview.fill("objects", dict.fromkeys(kinds, Blank(spans, _MOST_OF_A_KIND)), shots, text=text)
    claims: dict[str, list[str]] = {}
    for kind, answers in listed.items():
        for answer in answers:
            claims.setdefault(answer.option, []).append(kind)
    heads = {_head(name): kind for name, kind in (*usual.items(), *((kind, kind) for kind in kinds))}
    for sentence in sentences:
        taken = {
            i for m in Mentions(claims).find(sentence.words) if m.is_whole for i in range(m.start, m.end)
        }
        for start, end in _noun_phrases(sentence.words, cues):
            phrase = " ".join(sentence.words[start:end])
            is_new = taken.isdisjoint(range(start, end)) and (taken or _head(phrase) in heads)
            if phrase in spans and (is_new or (_head(phrase) in claims and end - start > 1)):
                claims.setdefault(phrase, [])
    cases = [(spoken(name), kind) for name, kind in usual.items()]
    found = {}
    for phrase in _distinct(list(claims), task.known.objects):
        kind = heads.get(_head(phrase)) or (claims[phrase][0] if len(claims[phrase]) == 1 else "")
        options = claims[phrase] or [*kinds, "other"]
        kind = kind or interview.choose("kind", options, cases, kinds=", ".join(kinds), name=phrase).option
        if kind in kinds:
            found[phrase.replace(" ", "-")] = heads[_head(phrase)] = kind
    return found


def _head(name: str) -> str:
    """The main word of a name: "door" of "oak door", and "ward" of "ward 3"."""
    words = [word for word in name_words(name) if word.isalpha() and len(word) > 1]
    return words[-1] if words else name


def _is_label(word: str) -> bool:
    return word.isdigit() or (len(word) == 1 and word.isalpha())


def _may_name(word: str) -> bool:
    is_plain = word.replace("-", "").replace("_", "").isalnum() and word[0].isalpha()
    return is_plain and word not in FUNCTION_WORDS and number(word) is None


def _spans(words: Sequence[str], cues: Cues) -> Iterator[Sequence[str]]:
    """Runs that could be a name. The domain's own words, such as "the bench" or "cups", are none."""
    for start in (start for start, word in enumerate(words) if _may_name(word) or _is_label(word)):
        for end in range(start + 1, min(len(words), start + _LONGEST_NAME) + 1):
            last = words[end - 1]
            if not (_may_name(last) or _is_label(last)) or words[start].isdigit():
                break
            is_plural_noun = last != stem(last) and last.endswith("s") and stem(last) in cues.nouns
            is_own_word = stem(last) in cues.vocabulary or bool(cues.predicates(last))
            is_article = last in ("a", "i") and end < len(words) and _may_name(words[end])
            if not (is_plural_noun or is_own_word or is_article):
                yield words[start:end]
            if _is_label(last):
                break


def _noun_phrases(words: Sequence[str], cues: Cues) -> Iterator[tuple[int, int]]:
    """After "the", the words up to one that looks like a verb; and a word with a number after it."""
    for start, word in enumerate(words):
        if _may_name(word) and words[start + 1 : start + 2] and words[start + 1].isdigit():
            yield start, start + 2
        elif _may_name(word) and words[start - 1 : start] == ("the",):
            end = start + 1
            while end < len(words) and _may_name(words[end]) and not words[end].endswith(("s", "ed", "ing")):
                end += 1
            yield start, end


def _distinct(phrases: list[str], known: Mapping[str, str]) -> list[str]:
    """Without those that are a known object, or only short for a longer name."""
    mentions = Mentions(known)
    fresh = [
        p
        for p in phrases
        if not any(m.is_whole and m.end - m.start == len(p.split()) for m in mentions.find(p.split()))
    ]
    longer = {stem(_head(p)) for p in (*fresh, *map(spoken, known)) if " " in p}
    return [phrase for phrase in fresh if " " in phrase or stem(phrase) not in longer]
