"""From PDDL text to domains and problems."""
