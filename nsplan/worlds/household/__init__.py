"""VirtualHome: its scripts, their English, and its graph executor as a world."""

from nsplan.worlds.household.executor import VirtualHome
from nsplan.worlds.household.scripts import Line, from_english, read_script, to_english, write_script

__all__ = ["Line", "VirtualHome", "from_english", "read_script", "to_english", "write_script"]
