"""Chooses when the steps of a timed plan run, and in which order they get each resource.

The plan is replayed for what each start and end reads and writes (`trace`). A reader stays between the
changes around it. Other orderings are dropped where the accesses show a resource: `locks`, `counters`,
`levels` or `tokens`. Timed literals and rules add windows and limits (`clock`, `rules`).

A schedule is kept if it is valid, shorter, and no worse by the metric. No step is added or removed, so where
a robot's route fixes the order of its work, that order stays.
"""
