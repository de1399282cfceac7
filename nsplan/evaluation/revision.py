"""Which commit of nsplan is running."""

from __future__ import annotations

import json
import subprocess
from importlib.metadata import distributions
from pathlib import Path

_DIGITS = 12


def current_commit(package: Path = Path(__file__).parents[1]) -> str | None:
    """The commit of nsplan's clone or git URL, with `-dirty` after edits. A wheel has none."""
    root = package.parent
    # Git would look further up, and find the repository that a virtual environment lies in.
    if (root / ".git").exists():
        git = ["git", "--no-optional-locks", "-C", str(root)]
        try:
            commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True, stderr=subprocess.PIPE)
            edits = subprocess.check_output([*git, "status", "--porcelain", "--", package.name, "domains"])
        except (OSError, subprocess.CalledProcessError):
            return None
        return commit[:_DIGITS] + ("-dirty" if edits else "")
    for installed in distributions(name=package.name, path=[str(root)]):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin:
            return str(origin["vcs_info"]["commit_id"][:_DIGITS])
    return None
