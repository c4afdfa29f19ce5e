"""Read and show what data_scripts/taxonomy_study.py measured on PASCAL VOC."""

from __future__ import annotations

import pandas as pd
from IPython.display import HTML

from esvm_book import results
from esvm_book.page import table

SOURCE = "Measured by data_scripts/taxonomy_study.py."
CLEAR = "Means over classes. An object is clear if its best score is in its class's upper half."


def pooled(name: str, by: str | list[str]) -> pd.DataFrame:
    """One table of the study, averaged over classes. The numbers of objects are added up."""
    groups = results.read(f"taxonomy_{name}").groupby(by, sort=False)
    means = groups.mean(numeric_only=True)
    return means.assign(objects=groups.objects.sum()) if "objects" in means else means


def show(name: str, rows: pd.DataFrame, columns: dict[str, tuple[str, str]], note: str) -> HTML:
    """Some columns of a `pooled` table, each with a heading and a number format."""
    shown = pd.DataFrame({title: rows[key].map(f.format) for key, (title, f) in columns.items()})
    labels = ", ".join(results.read(f"taxonomy_{name}").label.unique())
    note += f" VOC 2007 test images of {labels}. {SOURCE}"
    return table(shown.rename_axis([None] * rows.index.nlevels), note)
