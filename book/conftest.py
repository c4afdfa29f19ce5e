"""What nbval compares when it checks a notebook against its stored outputs."""

# Printed text is compared. Pictures are not stored, and the last digits of glued numbers and
# tables may differ between CPUs: the chapters assert what their prose says about those.
NOT_COMPARED = ("stderr", "text/html", "application/papermill.record/text/plain")


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += NOT_COMPARED
        # A figure's size depends on which results are recorded, and those may be added to.
        collector.sanitize_patterns[r"<Figure size .*>"] = "<Figure>"
