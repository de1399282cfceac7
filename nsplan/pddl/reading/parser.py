"""The ways in: PDDL from files or text, checked, with every error reported at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from nsplan.atom import Atom
from nsplan.errors import Finding, InputError, PDDLError, UnsupportedError
from nsplan.files import MAX_FILE_BYTES, PathLike, read_text
from nsplan.pddl.model.constraints import MEANINGS, Constraint
from nsplan.pddl.model.domain import TOTAL_COST, Domain
from nsplan.pddl.model.formulas import Formula, conjunction
from nsplan.pddl.model.preferences import Preference, soft_goal
from nsplan.pddl.model.problem import Metric, Problem
from nsplan.pddl.model.syntax import Group, Node, Source, Word, parse_nodes, show
from nsplan.pddl.reading.domain_reader import DomainReader
from nsplan.pddl.reading.formula_reader import FormulaReader, parenthesized
from nsplan.pddl.reading.preference_reader import split
from nsplan.pddl.reading.problem_reader import FurtherObjects, ProblemReader
from nsplan.pddl.reading.sections import number, raise_errors


def load(domain: PathLike | Domain, problem: PathLike, *, strict: bool = False) -> Problem:
    """Read a problem and its domain from files.

    Args:
        domain: The domain's file, or a domain that is already loaded.
        problem: The problem's file.
        strict: If True, a fault that has one plain reading is an error, rather than a warning.

    Returns:
        The problem. Its `warnings` list the faults that were tolerated.

    Raises:
        PDDLError: With every error that was found, each with its line and column.
        UnsupportedError: If the PDDL uses a feature that nsplan lacks.
        InputError: If a file cannot be read.
    """
    return _read(domain if isinstance(domain, Domain) else _open(domain), _open(problem), strict)


def load_beside(domain: Domain, problem: PathLike, further: FurtherObjects, *, strict: bool) -> Problem:
    """As `load`, for a problem that may use objects which come from elsewhere."""
    return _read(domain, _open(problem), strict, further)


def parse(domain: str | Domain, problem: str, *, strict: bool = False) -> Problem:
    """Read a problem and its domain from text.

    Args:
        domain: The domain's PDDL, or a domain that is already loaded.
        problem: The problem's PDDL.
        strict: If True, a fault that has one plain reading is an error, rather than a warning.

    Returns:
        The problem. Its `warnings` list the faults that were tolerated.

    Raises:
        PDDLError: With every error that was found, each with its line and column.
        UnsupportedError: If the PDDL uses a feature that nsplan lacks.
    """
    return _read(
        domain if isinstance(domain, Domain) else _text(domain, "domain"), _text(problem, "problem"), strict
    )


def load_domain(path: PathLike, *, strict: bool = False) -> Domain:
    """Read a domain from a file.

    Args:
        path: The domain's file.
        strict: If True, a fault that has one plain reading is an error, rather than a warning.

    Raises:
        PDDLError: With every error that was found, each with its line and column.
        UnsupportedError: If the PDDL uses a feature that nsplan lacks.
        InputError: If a file cannot be read.
    """
    return _read_domain(_open(path), strict)


def parse_domain(text: str, *, strict: bool = False) -> Domain:
    """Read a domain from text.

    Args:
        text: The domain's PDDL.
        strict: If True, a fault that has one plain reading is an error, rather than a warning.

    Raises:
        PDDLError: With every error that was found, each with its line and column.
        UnsupportedError: If the PDDL uses a feature that nsplan lacks.
    """
    return _read_domain(_text(text, "domain"), strict)


def parse_condition(problem: Problem, text: str) -> Formula:
    """Read one or more conditions over the problem's objects, such as `(on a b) (clear a)`.

    Returns:
        The condition, or the conjunction of several.

    Raises:
        PDDLError: If the text is empty or malformed, or has a name that the problem lacks.
    """
    reader = _reader(problem, text, "condition")
    parts = [reader.condition(node, {}) for node in parse_nodes(reader.source)]
    if not parts:
        raise reader.source.error(0, "the condition is empty")
    raise_errors(reader.findings)
    return parts[0] if len(parts) == 1 else conjunction(parts)


def parse_constraints(problem: Problem, texts: str | Iterable[str | Constraint]) -> tuple[Constraint, ...]:
    """Read PDDL3 constraints over the problem's objects, such as `(always (not (at robot icu)))`.

    Returns:
        The constraints, with each `and` flattened and without repeats.

    Raises:
        PDDLError: If a text is empty or malformed, or has a name that the problem lacks.
    """
    constraints: list[Constraint] = []
    for text in [texts] if isinstance(texts, str | Constraint) else texts:
        reader = _reader(problem, str(text) if isinstance(text, Constraint) else text, "constraint")
        nodes = parse_nodes(reader.source)
        if not nodes:
            raise reader.source.error(0, "the constraint is empty")
        for node in nodes:
            is_section = isinstance(node, Group) and node.head == ":constraints"
            constraints += reader.constraints(
                node[1:] if isinstance(node, Group) and is_section else [node], {}
            )
        raise_errors(reader.findings)
    return tuple(dict.fromkeys(constraints))


def parse_preferences(problem: Problem, texts: str | Iterable[str | Preference]) -> tuple[Preference, ...]:
    """Read PDDL3 preferences over the problem's objects, such as `(preference dry (always (not (wet))))`.

    One whose body is a condition, as in `(preference cold (chilled milk))`, is a soft goal.

    Raises:
        PDDLError: If a text is empty or malformed, or has a name that the problem lacks.
    """
    preferences: list[Preference] = []
    for text in [texts] if isinstance(texts, str | Preference) else texts:
        reader = _reader(problem, str(text) if isinstance(text, Preference) else text, "preference")
        reader.preference_names.spellings.update({p.name.lower(): p.name for p in preferences if p.name})
        if not (nodes := parse_nodes(reader.source)):
            raise reader.source.error(0, "the preference is empty")
        for node in nodes:
            hard, found = split(reader, node, {})
            if hard or not found:
                reader.report(hard, f"expected (preference NAME …), found {show(hard)}")
            preferences += [
                Preference(name, tuple(reader.constraints([body], scope)), variables)
                if _is_rule(body)
                else soft_goal(name, reader.condition(body, scope), variables)
                for name, body, variables, scope in found
            ]
        raise_errors(reader.findings)
    return tuple(preferences)


def _is_rule(node: Node) -> bool:
    if isinstance(node, Word):
        return False
    if node.head in ("and", "forall"):
        return any(map(_is_rule, node[1:]))
    has_condition = any(isinstance(part, Group) for part in node)
    return has_condition and node.head in (*MEANINGS, "at")


def parse_metric(problem: Problem, text: str) -> Metric:
    """Read a metric over the problem's numbers and preferences, such as `minimize (* 3 (is-violated dry))`.

    Raises:
        PDDLError: If the text is malformed, or has a name that the problem lacks.
    """
    reader = _reader(problem, text, "metric")
    nodes: list[Node] = parse_nodes(reader.source)
    if len(nodes) == 1 and isinstance(nodes[0], Group):
        nodes = nodes[0][1:] if nodes[0].head == ":metric" else nodes[0][:]
    section = Group([Word(":metric"), *nodes])
    section.offset = 0
    metric = reader.metric(section)
    raise_errors(reader.findings)
    assert metric
    return metric


def parse_value(problem: Problem, text: str) -> tuple[Atom, float] | None:
    """The term and number in `(= (battery r1) 40)`, or None if the text is not one such equation."""
    if "=" not in text:
        return None
    reader = _reader(problem, text, "value")
    nodes = parse_nodes(reader.source)
    node = nodes[0] if len(nodes) == 1 else None
    if not isinstance(node, Group) or node.head != "=" or len(node) != 3:
        return None
    if isinstance(node[1], Word) and not reader.functions.find(node[1]):
        return None
    term, value = reader.atom(parenthesized(node[1]), {}, function=True), number(node[2])
    if value is None:
        reader.report(node[2], f"expected a number, found {show(node[2])!r}")
    raise_errors(reader.findings)
    return term, value or 0


def _reader(problem: Problem, text: str, role: str) -> FormulaReader:
    reader = FormulaReader(_text(text, role), problem.domain)
    reader.object_types.update(problem.objects)
    reader.objects.spellings.update(problem.spellings)
    reader.preference_names.spellings.update(
        {name.lower(): name for name in problem.preference_names if name}
    )
    if TOTAL_COST in problem.domain.functions:
        reader.functions.spellings[problem.domain.cost_name.lower()] = TOTAL_COST
    return reader


def _open(path: PathLike) -> Source:
    if isinstance(path, str) and "(define" in path.lower():
        raise InputError("expected a path but found PDDL text; nsplan.parse takes text")
    return Source(read_text(path, errors="replace"), str(path))


def _text(text: str, role: str) -> Source:
    if type(text).__module__.startswith("pddl."):
        text = str(text)  # The values of the `pddl` package print as PDDL.
    if not isinstance(text, str):
        raise InputError(f"expected the {role}'s text, found {type(text).__name__}; nsplan.load takes paths")
    return Source(text, f"<{role}>")


def _in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda finding: (finding.line, finding.column))


@contextmanager
def _naming_dialects(*parts: Source | Domain) -> Iterator[None]:
    """The errors in a text of another language give way to that language's name."""
    try:
        yield
    except PDDLError:
        from nsplan.pddl.reading.dialects import foreign_dialect

        sources = [part for part in parts if isinstance(part, Source) and len(part.text) <= MAX_FILE_BYTES]
        if refusals := [finding for source in sources for finding in foreign_dialect(source)]:
            raise UnsupportedError(refusals) from None
        raise


def _read_domain(source: Source, strict: bool) -> Domain:
    reader = DomainReader(source, strict)
    with _naming_dialects(source):
        domain = reader.read()
        raise_errors(_in_order(reader.findings))
    return replace(domain, warnings=tuple(_in_order(reader.findings)))


def _read(
    domain: Source | Domain, source: Source, strict: bool, further: FurtherObjects | None = None
) -> Problem:
    with _naming_dialects(domain, source):
        return _read_both(domain, source, strict, further)


def _read_both(
    domain: Source | Domain, source: Source, strict: bool, further: FurtherObjects | None
) -> Problem:
    if isinstance(domain, Source):
        domain_reader = DomainReader(domain, strict)
        domain = domain_reader.read()
        findings = _in_order(domain_reader.findings)
        domain = replace(domain, warnings=tuple(findings))
    else:
        # Strictness is then about the problem alone, whose writer cannot mend the domain.
        findings = [] if strict else list(domain.warnings)
    reader = ProblemReader(source, domain, strict)
    reader.further_objects = further
    try:
        problem = reader.read()
    except InputError as error:
        raise_errors([*findings, *getattr(error, "findings", ())])
        raise
    if problem.domain.cost_name != domain.cost_name:  # The problem shows the counter to be no mere cost.
        findings = [finding for finding in findings if finding.kind != "cost-name"]
    raise_errors([*findings, *_in_order(reader.findings)])
    return replace(problem, warnings=(*findings, *problem.warnings)) if findings else problem
