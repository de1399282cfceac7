"""The frame of a definition, and the findings that reading it collects."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

from nsplan.errors import Finding, PDDLError, UnsupportedError
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.syntax import Group, Node, Source, Word, counted, parse_nodes, show

_NAME = re.compile(r"\w[\w\-.+@/*'#$%&~^!]*")
# Beyond ASCII only letters pass: a word processor's dash or quote would change the meaning unseen.
_ODD_NAME = re.compile(r"(?![-:]|=$)(?:(?![?()])[!-~\w])+")
_NUMBER = re.compile(r"-?(\d{1,18}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?")

UNSUPPORTED = {
    ":process": "PDDL+ (processes)",
    ":event": "PDDL+ (events)",
    ":task": "hierarchical planning (HDDL)",
    ":method": "hierarchical planning (HDDL)",
    ":htn": "hierarchical planning (HDDL)",
    ":goal-reward": "probabilistic PDDL (rewards)",
    **dict.fromkeys([":observe", ":sense", ":sensor", ":sensing-action", "observes"], "sensing actions"),
    "unknown": "unknown initial facts, which need sensing actions",
    "preference": "a preference that stands under anything but 'and' and 'forall'",
    "is-violated": "is-violated outside the metric",
    "probabilistic": "probabilistic effects",
    "oneof": "non-deterministic (probabilistic) effects",
}


def number(node: Node) -> float | None:
    if not isinstance(node, Word) or not _NUMBER.fullmatch(node):
        return None
    return int(node) if node.lstrip("-").isdigit() else float(node)


def raise_errors(findings: Sequence[Finding]) -> None:
    """Raise if any finding is an error. A refused feature comes alone: it causes the other errors."""
    if refused := [finding for finding in findings if finding.kind == "unsupported"]:
        raise UnsupportedError(refused)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise PDDLError(errors)


class SectionReader:
    """Collects findings instead of stopping at the first."""

    takes_runs = False

    def __init__(self, source: Source, strict: bool) -> None:
        self.source, self.strict = source, strict
        self.findings: list[Finding] = []

    def report(
        self, node: Node, message: str, kind: str = "syntax", severity: Literal["error", "warning"] = "error"
    ) -> None:
        self.findings.append(self.source.finding(node.offset, message, severity, kind))

    def tolerate(self, node: Node, fault: str, reading: str, kind: str = "syntax") -> None:
        """A fault with one plain reading: an error if strict, and else a warning that gives the reading."""
        if self.strict:
            self.report(node, fault, kind)
        else:
            self.report(node, f"{fault} ({reading})", kind, "warning")

    def refuse(self, node: Node, feature: str) -> None:
        message = f"{feature}: not supported (found {show(node, 40)})"
        self.report(node, message, "unsupported")

    def definition(self, expected: str) -> tuple[str, Group]:
        """The name in `(define (<expected> name) …)`, and the whole definition."""
        top = parse_nodes(self.source, self.takes_runs)
        if not top:
            raise self.source.error(0, f"the {expected} is empty")
        define = next((node for node in top if isinstance(node, Group) and node.head == "define"), None)
        if define is None:
            raise self.source.error(
                top[0].offset, f"expected (define ({expected} NAME) …), found {show(top[0])!r}"
            )
        header = define[1] if len(define) > 1 else define
        if not isinstance(header, Group) or header.head != expected or len(header) != 2:
            other = isinstance(header, Group) and header.head in {"domain", "problem"} - {expected}
            hint = "; are the domain and problem files swapped?" if other else ""
            raise self.source.error(header.offset, f"expected ({expected} NAME), found {show(header)}{hint}")
        # A title or a code fence around the definition is harmless; a stray section is not.
        for node in top:
            if node is not define and isinstance(node, Group) and node.offset > define.offset:
                self.report(node, f"{show(node, 30)} stands outside (define …); is there a ')' too many?")
        return self.name(header[1], expected), define

    def sections(self, define: Group, known: Sequence[str]) -> dict[str, list[Group]]:
        found: dict[str, list[Group]] = {keyword: [] for keyword in known}
        keywords = Names("section", known)
        for node in define[2:]:
            if not isinstance(node, Group) or not node.head:
                self.report(node, f"expected a section such as ({known[-1]} …), found {show(node)!r}")
            elif node.head in found:
                found[node.head].append(node)
            elif node.head in UNSUPPORTED:
                self.refuse(node, UNSUPPORTED[node.head])
            else:
                self.report(node, keywords.unknown(node.head))
        return found

    def name(self, node: Node, kind: str) -> str:
        fault = f"{show(node)!r} is not a valid {kind} name; use letters, digits, '-' and '_'"
        if not isinstance(node, Word):
            self.report(node, fault)
            return show(node)
        self.check_spelling(node, node, fault)
        return str(node)

    def check_spelling(self, node: Node, name: str, fault: str) -> None:
        if _NAME.fullmatch(name):
            return
        if _ODD_NAME.fullmatch(name):
            self.tolerate(node, fault, "read as it is")
        else:
            self.report(node, fault)

    def has_parts(self, node: Group, count: int) -> bool:
        if len(node) != count + 1:
            self.report(node, f"'{node.head}' takes {counted(count, 'part')}, found {len(node) - 1}")
        return len(node) == count + 1
