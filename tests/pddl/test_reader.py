import pickle
import random
import re
from dataclasses import replace

import pytest

from nsplan.errors import InputError, NsplanError, PDDLError, UnsupportedError
from nsplan.files import MAX_FILE_BYTES
from nsplan.pddl import Atom, load, parse, parse_condition, parse_domain, validate
from nsplan.pddl.reading.problem_reader import ProblemReader
from tests.pddl.tasks import DOMAIN, PLAN, PROBLEM, tiny


def edited(old, new):
    assert (old in DOMAIN) != (old in PROBLEM)
    return parse(DOMAIN.replace(old, new, 1), PROBLEM.replace(old, new, 1), strict=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b" ; (note\r"),
        lambda data: "; café\n".encode("latin-1") + "; naïve )\n".encode() + data,
        lambda data: data.replace(b":adl :action-costs", b":durative-actions :nonsense"),
        lambda data: data.replace(b"(:requirements :adl :action-costs)", b""),
        lambda data: data.replace(b" ?", b"?").replace(b"- room", b"-room"),
        lambda data: b"Here it is:\n```pddl\n" + data + b"```\n",
        lambda data: data.replace(b"(here Dock)", b"(HERE dock) (and (here DOCK)) (not (lit yard))"),
    ],
)
def test_ways_of_saving_change_nothing(tmp_path, change):
    for name, text in [("d", DOMAIN), ("p", PROBLEM)]:
        (tmp_path / name).write_bytes(change(text.encode()))
    assert load(tmp_path / "d", tmp_path / "p") == parse(DOMAIN, PROBLEM)


def test_case_is_ignored_and_the_declared_spelling_kept():
    problem = parse(DOMAIN, PROBLEM.upper())
    assert Atom("in", ("C2", "Dock")) in problem.init
    assert validate(problem, PLAN.lower())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(here Dock)", "(heer Dock)", "unknown predicate 'heer'; did you mean 'here'"),
        ("(here Dock)", "(here Dok)", "unknown object 'Dok'; did you mean 'Dock'"),
        ("(here Dock)", "(here)", r"takes 1 argument, as in \(here \?r - room\); found 0"),
        ("(here Dock)", "(here c1)", "must be of type room, but 'c1' is of type crate"),
        ("(here Dock)", "(here ?x)", r"unknown variable '\?x'"),
        ("(here Dock)", "here", r"expected \(predicate argument"),
        ("(here Dock)", "(here Dock) (not (here Dock))", "both true and false"),
        ("(here Dock)", "(here Dock", r"'\(:init' is never closed"),
        ("(here Dock)", "(here Dock))", "closes nothing"),
        ("keg - barrel", "keg - barel", "unknown type 'barel'; did you mean 'barrel'"),
        ("keg - barrel", "keg - barrel keg - room", "declared as both barrel and room"),
        ("keg - barrel", "keg - (either barrel crate)", "one type"),
        ("keg - barrel", "keg -", "expected a type"),
        ("c1 c2", "c1, c2", "not a valid object name"),
        ("(:goal", "(:gaol", "did you mean ':goal'"),
        ("(:goal", "(:goal (alarm)", "takes one condition"),
        ("Hall) 4)", "Hall) -4)", "from 0 up"),
        ("Hall) 4)", "Hall) 4) (= (distance Dock Hall) 1)", "two values"),
        ("(:action lift", "(:action seal", "defined twice"),
        (":precondition (here", ":precondtion (here", "did you mean ':precondition'"),
        ("Drive :parameters (?a ?b", "Drive :parameters (?a ?a ?b", "listed twice"),
        ("(?c - crate)\n", "(c - crate)\n", "expected a variable"),
        ("(not (alarm))", "(not (alarm) (alarm))", "'not' takes 1 part"),
        ("(not (alarm))", "(or (alarm))", "cannot be an effect"),
        ("(not (alarm))", "(lit ?c)", "must be of type room"),
        ("(in ?c Dock)", "(in ?c Pier)", "neither the domain nor the problem"),
        ("(total-cost) 3", "(total-cost) -3", "from 0 up"),
        ("(alarm))\n  (:f", "(alarm) (alarm ?x))\n  (:f", "declared twice"),
        ("(:action lift", "(:derived (alarm) (and)) (:action lift", "no action may change it"),
    ],
)
def test_errors_name_their_cause(old, new, message):
    with pytest.raises(PDDLError, match=message):
        edited(old, new)


def test_every_error_comes_at_once_with_its_place():
    with pytest.raises(PDDLError) as caught:
        parse(DOMAIN.replace("(here ?a)", "(her ?a)", 1), PROBLEM.replace("(in c1 Hall)", "(im c3 Hall)"))
    places = [(f.file, f.line, f.column) for f in caught.value.findings]
    assert places == [("<domain>", 9, 25), ("<problem>", 3, 23), ("<problem>", 3, 26)]


@pytest.mark.parametrize(
    ("old", "new", "feature"),
    [
        ("(:action lift", "(:process lift", "processes"),
        ("(:action lift", "(:event lift", "events"),
        ("(in c1 Dock)", "(< (is-violated p) 1)", "is-violated outside the metric"),
        ("(:action lift", "(:task lift", "hierarchical"),
        ("(not (alarm))", "(probabilistic 0.5 (alarm))", "probabilistic"),
        ("(not (alarm))", "(oneof (alarm) (and))", "non-deterministic"),
        ("(total-cost) - number", "(total-cost) - number (boss) - room", "object fluents"),
        ("(in c1 Dock)", "(not (preference p (in c1 Dock)))", "a preference that stands under"),
    ],
)
def test_other_pddl_is_refused_by_name(old, new, feature):
    with pytest.raises(UnsupportedError, match=feature):
        edited(old, new)


def test_faults_of_derived_predicates():
    with pytest.raises(PDDLError, match="its own negation"):
        tiny("(:derived (d ?x) (e ?x)) (:derived (e ?x) (not (d ?x)))")
    with pytest.raises(PDDLError, match="cannot be listed in :init"):
        tiny("(:derived (d ?x) (p ?x))", "(p a) " * 20 + "(d a)")


def test_a_name_that_only_the_problem_declares_is_a_warning():
    problem = tiny("(:action go :effect (p A))", goal="(p a)")
    assert [warning.kind for warning in problem.warnings] == ["undeclared"]
    assert validate(problem, "(go)")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"; nothing\n", "empty"),
        (b"\x89PNG\0\0", "binary"),
        (PROBLEM.encode("utf-16"), "UTF-16"),
        (PROBLEM[:150].encode(), "truncated"),
        (DOMAIN.encode(), "swapped"),
        (b"(" * 10**6, "limit of 100 levels"),
        (MAX_FILE_BYTES + 1, "limit of 32 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files(tmp_path, content, message):
    (tmp_path / "p").write_bytes(b" " * content if isinstance(content, int) else content)
    with pytest.raises(InputError, match=message):
        load(parse_domain(DOMAIN), tmp_path / "p")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: load("absent.pddl", "p"), "cannot read absent.pddl"),
        (lambda: load(None, None), "expected a path"),
        (lambda: load(DOMAIN, PROBLEM), "parse takes text"),
        (lambda: parse(DOMAIN, None), "load takes paths"),
        (lambda: parse_condition(tiny(), " "), "empty"),
        (lambda: tiny(types=" ".join(f"t{n}" for n in range(2001))), "limit of 2000"),
        (lambda: tiny(goal=f"(exists ({' '.join(f'?v{n}' for n in range(101))}) (g))"), "limit of 100"),
    ],
)
def test_wrong_arguments_and_limits(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_suggestion_is_found_among_many_names():
    with pytest.raises(PDDLError, match=r"(?s)mean 'item4321'.*mean 'item1234'"):
        tiny(objects=" ".join(f"item{n}" for n in range(5000)), init="(p xtem4321) (p item1234x)")


def test_values_survive_writing_and_pickling():
    problem = parse(DOMAIN, PROBLEM)
    assert parse(str(problem.domain), str(problem)) == problem == pickle.loads(pickle.dumps(problem))
    assert hash(replace(problem, values=dict(problem.values))) == hash(problem)


def mutated(text, rng):
    tokens = re.findall(r"[()]|[^\s()]+", text)
    odd = ["()", "-", "?", "either", "(and)", "object", "1e99", ":derived", "=", "not", "forall", "é", "-x"]
    for _ in range(rng.randint(1, 3)):
        # Mostly words, since unbalanced text never gets past the first stage.
        place = rng.choice([i for i, token in enumerate(tokens) if token not in "()" or rng.random() < 0.05])
        word = rng.choice([rng.choice(odd), rng.choice(tokens).strip("()"), ""])
        tokens[place] = rng.choice([word, f"({word})", f"{tokens[place]} {word}"])
    return " ".join(tokens)


def test_mangled_input_gives_a_value_that_round_trips_or_an_nsplan_error():
    rng, outcomes = random.Random(0), set()
    domain = DOMAIN.replace("(alarm))\n  (:f", "(alarm) (dark)) (:derived (dark) (not (lit Dock))) (:f")
    for _ in range(600):
        texts = [domain, PROBLEM, PLAN]
        which = rng.randrange(3)
        texts[which] = mutated(texts[which], rng)
        try:
            problem = parse(*texts[:2])
            outcomes.add(validate(problem, texts[2]).valid)
        except NsplanError:
            outcomes.add("refused")
        else:
            assert parse(str(problem.domain), str(problem)) == problem
    assert outcomes == {True, False, "refused"}


def test_long_rows_of_facts_are_read_exactly_like_single_ones(monkeypatch):
    def outcome(text):
        try:
            return parse(domain, text)
        except PDDLError as error:
            return [(finding.line, finding.column, finding.kind) for finding in error.findings]

    rng, domain = random.Random(1), parse_domain(DOMAIN)
    row = "(IN c1 hall) (alarm) (door yard dock) (lit Hall) " * 6
    long = PROBLEM.replace("(here Dock)", row).replace("(in c1 Dock)", row)
    texts = [long, *(mutated(long, rng) for _ in range(300))]
    quick = list(map(outcome, texts))
    monkeypatch.setattr(ProblemReader, "takes_runs", False)
    assert quick == list(map(outcome, texts))
