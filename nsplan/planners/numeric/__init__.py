"""Searches on ground tasks with numbers.

They take turns, since each suits other domains:

- Nearest goes by how far the goal's numbers are off, and by novelty: puzzles and motion.
- Advised follows relaxed plans with repeated steps: production and transport.
- Staged reaches one part of the goal after another, by either of those or by record stocks: many goals.
- Repeating has CP-SAT choose how often to take each step of ever more rounds of the linear actions: balances
  and flows.
"""
