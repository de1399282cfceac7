"""Names the planning language that a text is in, where that is not the PDDL that nsplan reads."""

from __future__ import annotations

import re

from nsplan.errors import Finding
from nsplan.pddl.model.syntax import Source

# No sign can stand in a text that nsplan reads, so each is a cause of the errors, and never a bystander.
_SIGNS = {
    "multi-agent PDDL (MA-PDDL)": r"\(\s*+:(?:private|agents|shared-data|global-goal)\b|\s:agent\s",
    "hierarchical planning (HDDL)": r"\s:(?:ordered-)?(?:sub)?tasks\s",
    "hierarchical planning (SHOP)": r"\(\s*+def(?:domain|problem)\s",
    "PDDL 1.2 (write :derived for :axiom, and :parameters for :vars)": r"\(\s*+:axiom\s|\s:vars\s",
    "PDDL 1.2": r"\(\s*+:(?:timeless|safety|extends|situation|domain-variables)\s|\s:expansion\s",
    "semantic attachments (PDDL/M)": r"\(\s*+:modules\s",
    "PDDLStream": r"\(\s*+:stream\s|\(\s*+define\s*+\(\s*+stream\s",
    "RDDL": r"^[ \t]*+(?:domain|instance|non-fluents)\s++[\w-]++\s*+\{",
    "ANML": r"^[ \t]*+(?:action\s++\w++\s*+\([^()]*+\)\s*+\{|fluent\s++(?:boolean|integer|float)\b)",
    "Fast Downward's translated task (SAS)": r"^begin_version\s",
}


def foreign_dialect(source: Source) -> list[Finding]:
    """A refusal, if the text shows a sign of another language. Ask only about a text that has errors."""
    text = re.sub(r";[^\r\n]*+", lambda comment: " " * len(comment[0]), source.text)
    for dialect, sign in _SIGNS.items():
        if match := re.search(sign, text, re.I | re.M):
            found = match[0].lstrip()
            message = f"{dialect}: not supported (found {' '.join(found.split())[:40]})"
            return [source.finding(match.end() - len(found), message, kind="unsupported")]
    return []
