"""Builds a problem a sentence at a time: exactly where it can, else by questions to a small model."""

from __future__ import annotations

from dataclasses import replace

from nsplan.budget import Budget
from nsplan.language.drafts import Draft, Refusal
from nsplan.language.exact.reader import ExactReading, read_exactly
from nsplan.language.guided.clauses import Mood, Outliner, mood_of, objects_in_all
from nsplan.language.guided.cues import Cues
from nsplan.language.guided.doubts import doubts
from nsplan.language.guided.facts import Transcript
from nsplan.language.guided.interview import Interview
from nsplan.language.guided.objects import find_objects
from nsplan.language.guided.request import RequestReader
from nsplan.language.guided.rivals import likely_readings
from nsplan.language.guided.scene import SceneReader
from nsplan.language.sentences import Sentence
from nsplan.language.task import TaskText
from nsplan.models import Model
from nsplan.models.embedding import Embedder

_MAX_SENTENCES = 60
_LONGEST_HEADING = 4


def read_by_questions(
    task: TaskText, exact: ExactReading, model: Model, budget: Budget, embedder: Embedder | None
) -> list[Draft]:
    """The likeliest reading, and then those that are nearly as likely."""
    _refuse_what_is_too_long(exact)
    interview, cues = Interview(model, budget), Cues(task.vocabulary)
    moods = _moods(task, exact, interview)
    has_scene = any(moods[sentence] != "request" for sentence in exact.unread)
    if has_scene or not exact.draft.objects:
        is_closed = task.knows_objects or task.scene
        naming = [s for s in task.sentences if moods.get(s) != "request" or not is_closed]
        naming = [sentence for sentence in naming if len(sentence.words) > 1]  # A lone word is a heading.
        found = find_objects(task, naming, cues, interview)
        exact = read_exactly(replace(task, objects={**found, **task.objects}))
        _refuse_what_is_too_long(exact)
    scene = replace(exact.draft, task=task)
    outliner = Outliner(task.domain, scene.objects)
    if has_scene:
        described = [sentence for sentence in exact.unread if moods.get(sentence) != "request"]
        SceneReader(scene, Transcript(task, interview), cues).read_all(outliner, described)
    outlines = [outliner.outline(s) for s in exact.unread if moods.get(s) in ("request", "both")]
    for outline in outlines[:1]:
        if task.history and outline.refers_back and not any(m.is_whole for m in outline.mentions[:1]):
            raise Refusal(f'"{outline.sentence.text}" refers back; name the objects, or use a larger model')

    def read(asked: Interview) -> Draft:
        draft = scene.copy()
        draft.infer_the_rest()
        RequestReader(draft, cues, asked, embedder).read(outlines)
        for doubt in doubts(draft, outlines, exact.undetermined):
            draft.warn("model-read", doubt)
        _drop_idle_objects(draft)
        return draft

    return likely_readings(read, interview)


def _drop_idle_objects(draft: Draft) -> None:
    used = objects_in_all([*draft.init, *draft.goal]).union(*(rule.objects for rule in draft.rules))
    draft.objects = {
        n: kind for n, kind in draft.objects.items() if n in used or n in draft.task.known.objects
    }


def _refuse_what_is_too_long(exact: ExactReading) -> None:
    if len(exact.unread) > _MAX_SENTENCES:
        raise Refusal(
            f'{len(exact.unread)} sentences fit no phrase, the first being "{exact.unread[0].text}"; '
            f"a small model is asked about {_MAX_SENTENCES} at most"
        )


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
        # Where the scene is known, a statement is as likely to be a rule.
        is_open = not mood or (mood == "description" and sentence.source == "text" and bool(task.facts))
        if is_open and sentence in exact.unread:
            answer = interview.choose("mood", ("description", "request"), text=sentence.text)
            mood = "request" if answer.option == "request" else "description"
        if is_heading:
            heading = mood
        moods[sentence] = mood
    return moods
