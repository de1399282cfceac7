"""Solves a problem one subgoal at a time.

`agenda` orders the goals: one that would have to be undone to reach another goes later, goals in a cycle go
together, and milestones clear the way, as in digging into a stack. `peeling` orders those that nothing
deletes. `subproblems` reaches each within a `scope`, or by one of the `macros`. `progress` takes like goals
together while that needs fewer steps for each.

At a dead end, `shortage` adds each step that supplies what has run short at its last chance. Failing that,
the last subplans are undone and their goals merged with the stuck one; then the order is changed; then the
planner gets the whole problem. `shorten` ends the work.
"""
