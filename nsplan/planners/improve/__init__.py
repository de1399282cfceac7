"""Makes a valid plan cheaper.

The default planner always makes a counted effort (`quick`, `metric`), within a `share` of the time. It drops
needless steps, saves travel (`tours`), and searches near the plan by A*: the whole of a small problem without
`detours`, or `windows` of a longer plan, whose goal is what the rest needs.

`improve=` adds seconds (`anytime`). Windows then grow, a search with every step may prove the plan optimal,
and Fast Downward runs restarting weighted A* on the other core. With time or numbers, CP-SAT chooses anew how
often each step is taken, and Kairos runs its anytime mode.
"""
