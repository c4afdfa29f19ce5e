"""From a pyramid to hits. This is the only step in which the methods differ.

Each method proposes windows in its own quick way, and the exact kernel then scores them.
"""
