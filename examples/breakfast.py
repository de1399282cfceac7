"""A plan without PDDL, from the bundled household actions and examples, on the embedded model."""

import nsplan

print(nsplan.zero_shot_plan("Make breakfast"))
