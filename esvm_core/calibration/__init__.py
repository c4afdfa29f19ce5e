"""From the hits of many templates to one score and one box for each object."""
