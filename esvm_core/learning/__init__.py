"""From annotated images to a detector: framing, mining, the solver, indexing, and the baselines."""
