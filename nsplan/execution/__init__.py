"""Plan to action: monitoring, replanning, skills and dialogues."""

from nsplan.analysis.scheduling import Schedule, schedule
from nsplan.execution.coded_skills import CodedSkills
from nsplan.execution.conversation import Conversation
from nsplan.execution.ending import Ending
from nsplan.execution.episode import Episode
from nsplan.execution.inner_monologue import monologue
from nsplan.execution.running import execute, run
from nsplan.execution.skills import Skills
from nsplan.execution.world import Observation, Outcome, World

__all__ = [
    "CodedSkills",
    "Conversation",
    "Ending",
    "Episode",
    "Observation",
    "Outcome",
    "Schedule",
    "Skills",
    "World",
    "execute",
    "monologue",
    "run",
    "schedule",
]
