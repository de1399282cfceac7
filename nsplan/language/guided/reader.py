"""Builds a problem a sentence at a time: exactly where it can, else by questions to a small model."""

from __future__ import annotations

from dataclasses import replace

from nsplan.budget import Budget
from nsplan.language.demands import demands_beyond_a_small_model
from nsplan.language.drafts import Draft, Refusal
from nsplan.language.exact.reader import ExactReading, read_exactly
from nsplan.language.guided.clauses import Mood, Outliner, mood_of, objects_in_all
from nsplan.language.guided.cues import Cues
from nsplan.language.guided.facts import Transcript
from nsplan.language.guided.interview import Interview
from nsplan.language.guided.objects import find_objects
from nsplan.language.guided.request import RequestReader
from nsplan.language.guided.scene import SceneReader
from nsplan.language.sentences import Sentence
from nsplan.language.task import TaskText
from nsplan.models import Model
from nsplan.models.embedding import Embedder

_MAX_SENTENCES = 60
_LONGEST_HEADING = 4
_REMEMBERED_OBJECTS = 8


def read_by_questions(
    task: TaskText, exact: ExactReading, model: Model, budget: Budget, embedder: Embedder | None
) -> Draft:
    _refuse_what_is_too_hard(exact)
    interview, cues = Interview(model, budget), Cues(task.vocabulary)
    moods = _moods(task, exact, interview)
    has_scene = any(moods[sentence] != "request" for sentence in exact.unread)
    if has_scene or not exact.draft.objects:
        is_closed = task.knows_objects or task.scene
        naming = [s for s in task.sentences if moods.get(s) != "request" or not is_closed]
        naming = [sentence for sentence in naming if len(sentence.words) > 1]  # A lone word is a heading.
        found = find_objects(task, naming, cues, interview)
        exact = read_exactly(replace(task, objects={**found, **task.objects}))
        _refuse_what_is_too_hard(exact)
    draft = replace(exact.draft, task=task)
    transcript = Transcript(task, draft.objects, interview, with_example=has_scene)
    outliner = Outliner(task.domain, draft.objects)
    scene = SceneReader(draft, transcript, cues)
    earlier: list[str] = []
    for sentence in task.sentences:
        outline = outliner.outline(sentence, is_request=False)
        is_telling = outline.mentions or cues.cued(outline.other_words.values())
        if sentence in exact.unread and moods.get(sentence) != "request" and is_telling:
            scene.read(outline, list(dict.fromkeys(reversed(earlier)))[:_REMEMBERED_OBJECTS])
        earlier += outline.names
    if has_scene:
        draft.warn("model-read", "a small model read the scene, and often gets a fact wrong; check them")
    request = RequestReader(draft, transcript, cues, embedder)
    for sentence in exact.unread:
        if moods.get(sentence) in ("request", "both"):
            outline = outliner.outline(sentence, is_request=True)
            outliner.check_clarity(outline)
            if task.history and outline.refers_back and not any(m.is_whole for m in outline.mentions[:1]):
                raise Refusal(f'"{sentence.text}" refers back; name the objects, or use a larger model')
            is_the_request = sentence.source == "request" or sentence == task.sentences[-1]
            if outline.mentions or outline.refers_back or is_the_request:
                request.read(outline)
            else:
                draft.warn("unused-words", f'"{sentence.text}" names no object, and was taken as a remark')
    used = objects_in_all([*draft.init, *draft.goal, *(c for rule in draft.rules for c in rule.conditions)])
    draft.objects = {n: kind for n, kind in draft.objects.items() if n in used or n in task.known.objects}
    draft.infer_the_rest()
    return draft


def _refuse_what_is_too_hard(exact: ExactReading) -> None:
    if len(exact.unread) > _MAX_SENTENCES:
        raise Refusal(
            f'{len(exact.unread)} sentences fit no phrase, the first being "{exact.unread[0].text}"; '
            f"a small model is asked about {_MAX_SENTENCES} at most"
        )
    if demand := next(demands_beyond_a_small_model(exact.draft), None):
        raise Refusal(f"{demand}; say it more simply, or use a larger model")


def _moods(task: TaskText, exact: ExactReading, interview: Interview) -> dict[Sentence, Mood]:
    """By a sentence's form; else as the heading above it; else as the model says."""
    if len(task.sentences) == 1 and task.request:
        return {task.sentences[0]: "request"}
    moods: dict[Sentence, Mood] = {}
    heading: Mood = ""
    for sentence in task.sentences:
        mood = mood_of(sentence)
        is_item = not sentence.text.endswith((".", "!", "?"))
        is_heading = is_item and len(sentence.words) <= _LONGEST_HEADING and not sentence.is_item
        if sentence.source == "text" and is_item and heading and not is_heading:
            mood = heading
        if not mood and sentence in exact.unread:
            answer = interview.choose("mood", ("description", "request"), text=sentence.text)
            mood = "request" if answer.option == "request" else "description"
        if is_heading:
            heading = mood
        moods[sentence] = mood
    return moods
