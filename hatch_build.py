"""Gives hatchling the dependencies in pyproject.toml, less those that have no wheel on this system.

Environment markers cannot do this: none tells Alpine from other Linux, or one macOS from another.
"""

from fnmatch import fnmatch
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import sys_tags


class InstallableDependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        tags = [str(tag) for tag in sys_tags()]
        metadata["dependencies"] = list(self.config["dependencies"])
        extras = {name: list(requirements) for name, requirements in self.config["extras"].items()}
        metadata["optional-dependencies"] = extras
        for group in self.config["where-built"]:
            if any(fnmatch(tag, wheel) for tag in tags for wheel in group["wheels"]):
                target = extras[group["extra"]] if "extra" in group else metadata["dependencies"]
                target += group["requirements"]
