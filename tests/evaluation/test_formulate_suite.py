import json
from dataclasses import replace

import pytest

import nsplan
from nsplan.errors import Finding
from nsplan.evaluation.equivalence import has_same_goal, is_loosely_equivalent
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import formulate, run_suite
from nsplan.evaluation.suites.formulate_tasks import tasks
from nsplan.models import Message, Request, resolve
from nsplan.models.protocol import complete_all
from nsplan.pddl import parse_domain

DOMAIN = """(define (domain post) (:requirements :strips :typing) (:types parcel room)
  (:predicates (in ?p - parcel ?r - room))
  (:action carry :parameters (?p - parcel ?a ?b - room)
    :precondition (in ?p ?a) :effect (and (in ?p ?b) (not (in ?p ?a)))))"""
ROUTES = """(define (domain ways) (:types room) (:predicates (robot-in ?r - room) (door ?a ?b - room))
  (:action go :parameters (?a ?b - room) :precondition (and (robot-in ?a) (door ?a ?b))
    :effect (and (not (robot-in ?a)) (robot-in ?b))))"""
ROUTE = {
    "text": "To the attic by the den.",
    "objects": dict.fromkeys(["hall", "den", "attic"], "room"),
    "facts": ["(robot-in hall)", "(door hall attic)", "(door hall den)", "(door den attic)"],
    "goal": "attic",
    "via": ["den"],
}
TEXT = "Somebody left the box in the attic, though it belongs down in the cellar."


def pddl(start="attic", end="cellar", spare=""):
    return f"""(define (problem p) (:domain post) (:objects box - parcel {start} {end} {spare} - room)
      (:init (in box {start})) (:goal (in box {end})))"""


def problem(*names):
    return nsplan.parse(parse_domain(DOMAIN), pddl(*names))


@pytest.fixture
def settings(tmp_path):
    files = {"alfred/domain.pddl": DOMAIN}
    request = {
        "text": TEXT,
        "objects": {"box": "parcel", "attic": "room", "cellar": "room"},
        "facts": ["(in box attic)"],
        "goal": ["(in box cellar)"],
    }
    files["alfred/requests.jsonl"] = f"{json.dumps(request)}\n" * 4
    files["routes/domain.pddl"] = ROUTES
    files["routes/requests.jsonl"] = f"{json.dumps(ROUTE)}\n"
    for root in ("everyday/east", "everyday/west"):
        files[f"{root}/domain.pddl"] = DOMAIN
        for stem in ("example", "c01", "r01", "t01", "t02"):
            files |= {f"{root}/{stem}.txt": TEXT, f"{root}/{stem}.pddl": pddl()}
    for root in ("natural/post", "llm-p/post"):
        files[f"{root}/domain.pddl"] = DOMAIN
        for stem in ("p01", "p02", "p03"):
            files |= {f"{root}/{stem}.nl": TEXT, f"{root}/{stem}.pddl": pddl()}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    return Settings(data=tmp_path, workers=0)


@pytest.mark.parametrize(
    ("mine", "true", "is_right"),
    [
        (("Ward_1", "ward2"), ("ward-1", "ward-2"), True),
        (("red", "the-big-blue-room"), ("red-room", "blue-room"), True),
        (("café", "storeroom"), ("cafe", "store-room"), True),
        (("attic", "cellar", "unused"), ("attic", "cellar"), True),
        (("ward-3", "hall"), ("ward-4", "hall"), False),
        (("ward-1", "hall"), ("ward-11", "hall"), False),
        (("bay-1-2", "hall"), ("bay-12", "hall"), False),
        (("ward-a", "hall"), ("ward-b", "hall"), False),
        (("a1", "b1"), ("b1", "a1"), False),
        (("hall", "big-hall"), ("big-hall", "hall"), False),
        (("red-room", "hall"), ("blue-room", "hall"), False),
    ],
)
def test_names_are_judged_loosely(mine, true, is_right):
    assert is_loosely_equivalent(problem(*mine), problem(*true)) == is_right
    assert is_loosely_equivalent(problem(*true), problem(*mine)) == is_right


def test_a_request_needs_the_goal_and_no_new_object():
    assert has_same_goal(problem(), problem())
    assert not has_same_goal(problem("cellar", "attic"), problem())
    assert not has_same_goal(problem("attic", "cellar", "shed"), problem())


@pytest.mark.parametrize(
    ("part", "held_out"),
    [
        ("alfred", ["alfred/03"]),
        ("everyday", ["east/t01"]),
        ("everyday-rules", ["west/r01"]),
        ("llm-p-bare", ["post/p03"]),
        ("echo", ["everyday/east/t01", "natural/post/p03", "alfred/03"]),
    ],
)
def test_every_third_task_is_held_out(settings, part, held_out):
    def names(split):
        return [task.name for task in tasks(part, replace(settings, split=split))]

    assert names("held-out") == held_out
    assert names("development") == [name for name in names(None) if name not in held_out]


def test_outcomes(settings):
    task, rule = next(tasks("everyday", settings)), list(tasks("everyday-rules", settings))[1]
    right, wrong = nsplan.Formulation(problem()), nsplan.Formulation(problem("cellar", "attic"))
    assert task.outcome(right) == "correct"
    assert task.outcome(wrong) == rule.outcome(right) == "wrong"
    asking = replace(wrong, question="Which?", answers={"1": wrong, "2": right})
    assert (task.outcome(asking), task.answer_to(asking)) == ("asked", "2")
    assert task.outcome(replace(right, warnings=(Finding("error", ""),))) == "refused"
    assert rule.succeeds("refused")
    assert not task.succeeds("refused")


def test_counting_sees_batches_and_forwards_the_rest():
    model = resolve(lambda text: text)
    model.window = 7
    counting, request = formulate.Counting(model), Request((Message("user", "hello"),))
    counting.complete(request)
    complete_all(counting, [request, request])
    assert (counting.calls, counting.window, counting.name) == (3, 7, model.name)


def test_a_run_resumes_across_splits_and_reports_warnings(settings, monkeypatch, tmp_path):
    warned = nsplan.Formulation(problem("cellar", "attic"), warnings=(Finding("warning", TEXT, kind="odd"),))
    readings = iter([nsplan.Formulation(problem()), warned, warned, nsplan.Formulation(problem())])
    monkeypatch.setattr(nsplan, "formulate", lambda *args, **options: next(readings))
    settings, out = replace(settings, parts=["alfred"], model=lambda text: ""), tmp_path / "rows.jsonl"
    run_suite("formulate", replace(settings, split="development"), out)
    report, text = run_suite("formulate", settings, out)
    assert [row["success"] for row in report.rows] == [True, False, True, False]
    assert "| odd | development | 0/1 (0%) | 2/2 (100%) |" in " ".join(text.split())
    assert "attic" not in out.read_text()


def test_a_crash_quotes_nothing(settings, monkeypatch):
    def crash(text, **options):
        raise ValueError(text)

    monkeypatch.setattr(nsplan, "formulate", crash)
    report, text = run_suite("formulate", replace(settings, parts=["echo"]), None)
    assert {row["crash"] for row in report.rows} == {"ValueError"}
    assert "crashed" in text


@pytest.mark.parametrize(("repairs", "success"), [((), True), (("a repair",), False)])
def test_echo_allows_no_repair(settings, monkeypatch, repairs, success):
    def ask(text, domain, model, **options):
        reply = complete_all(model, [Request((Message("user", text),))])[0]
        return nsplan.Formulation(nsplan.parse(domain.domain, reply.text), repairs=repairs)

    monkeypatch.setattr(nsplan, "formulate", ask)
    report, _ = run_suite("formulate", replace(settings, parts=["echo"]), None)
    assert {(row["outcome"], row["success"]) for row in report.rows} == {("correct", success)}


def test_a_timeout_is_not_a_safe_refusal(settings, monkeypatch):
    monkeypatch.setattr(nsplan, "formulate", lambda *args, **options: nsplan.Formulation(None))
    row = formulate.run_task(next(tasks("everyday-rules", settings)), resolve(lambda text: ""), timeout=0)
    assert (row["outcome"], row["success"]) == ("refused", False)


def test_the_plain_prompt_is_scored(settings):
    report, _ = run_suite("formulate", replace(settings, parts=["plain"], model=lambda text: pddl()), None)
    assert [(row["outcome"], row["calls"]) for row in report.rows] == [("correct", 1)] * 4


@pytest.mark.parametrize("part", ["rules", "routes", "ways", "counts"])
def test_a_reading_that_drops_its_rule_is_wrong(settings, part):
    task = next(tasks(part, settings))
    assert task.is_right(task.truth)
    assert not task.is_right(replace(task.truth, constraints=()))


def test_each_ban_is_tried_kept_and_dropped(settings):
    report, _ = run_suite("formulate", replace(settings, parts=["bans"], episodes=1), None)
    assert {row["method"]: set(row["outcomes"]) for row in report.rows} == {
        "right reply": {"obeyed"},
        "reply that drops a ban": {"not-understood"},
    }
