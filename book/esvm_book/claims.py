"""The papers' claims and our own targets, each judged from the files in book/results/."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd
from IPython.display import HTML

from esvm_book import results
from esvm_book.beam import recorded
from esvm_core.metrics import middle
from esvm_core.search.methods import TREES

HOLDS, IN_PART, FAILS, UNKNOWN = "holds", "holds in part", "does not hold", "not measured"
Run = tuple[str, str]  # a method and a protocol


def covering(labels: Sequence[str]) -> str:
    """Some classes in words."""
    if len(labels) == len(results.CLASSES):
        return "all 20 classes"
    return ", ".join(labels) if len(labels) <= 6 else f"{len(labels)} classes"


class Estimate(NamedTuple):
    """AP in percent for some classes: on the test set, and on each redraw of it."""

    by_class: pd.Series
    draws: pd.DataFrame  # a row for each class

    @staticmethod
    def of(run: Run, measure: str = "ap") -> Estimate:
        """What is recorded."""
        ap, keys = results.measured(*run, measure), ["method", "protocol", "measure"]
        rows = results.read("voc2007-bootstrap", [*keys, "label"])
        rows = rows[(rows[keys] == [*run, measure]).all(axis=1)].drop(columns=keys)
        return Estimate(ap, 100 * rows.set_index("label").reindex(ap.index))

    def minus(self, other: Estimate) -> Estimate:
        """The difference on the classes that both have. All runs share their redraws."""
        both = self.by_class.index.intersection(other.by_class.index)
        return Estimate(*(a.loc[both] - b.loc[both] for a, b in zip(self, other, strict=True)))

    @property
    def labels(self) -> list[str]:
        return list(self.by_class.index)

    @property
    def mean(self) -> float:
        return float(self.by_class.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The middle 95% of the mean over the classes."""
        return middle(self.draws.mean().to_numpy(float))

    def verdict(self, bound: float) -> str:
        """Is the mean at least ``bound``? It holds in part if only its interval gets there."""
        return HOLDS if self.mean >= bound else IN_PART if self.interval[1] >= bound else FAILS

    def describe(self, sign: str = "") -> str:
        low, high = self.interval
        return f"{self.mean:{sign}.1f} ({low:{sign}.1f} to {high:{sign}.1f})".replace("-", "−")


class Finding(NamedTuple):
    """One test of a claim. `partial` marks AP from fewer than the 20 classes."""

    verdict: str = UNKNOWN
    evidence: str = ""
    partial: bool = False


def judged(passed: bool, evidence: str) -> Finding:
    """A test without an interval."""
    return Finding(HOLDS if passed else FAILS, evidence)


def together(*findings: Finding) -> Finding:
    """Several tests of one claim. It holds in part if they disagree."""
    made = [finding for finding in findings if finding.verdict != UNKNOWN]
    if not made:
        return Finding()
    verdicts, lacking = {finding.verdict for finding in made}, len(findings) - len(made)
    evidence = " ".join(finding.evidence for finding in made)
    evidence += f" Not measured: {lacking} of {len(findings)} comparisons." * bool(lacking)
    verdict = verdicts.pop() if len(verdicts) == 1 else IN_PART
    return Finding(verdict, evidence, bool(lacking) or any(f.partial for f in made))


def reaches(run: Run, row: str, measure: str = "ap") -> Finding:
    """Does a run reach a printed row, over the classes that we ran?"""
    ours = Estimate.of(run, measure)
    if not ours.labels:
        return Finding()
    printed, partial = results.published(row, measure), len(ours.labels) < len(results.CLASSES)
    theirs = printed[ours.labels].mean() if partial else printed["mean"]
    evidence = f"{run[0]}: {ours.describe()} against {theirs:.1f}, on {covering(ours.labels)}."
    return Finding(ours.verdict(theirs), evidence, partial)


def gains(run: Run, over: Run, at_least: float = 0, measure: str = "ap") -> Finding:
    """Is one of our runs so much better than another, on the classes that both have?"""
    gain = Estimate.of(run, measure).minus(Estimate.of(over, measure))
    if not gain.labels:
        return Finding()
    part = 1 if run[0] == over[0] else 0
    evidence = f"{run[part]} − {over[part]}: {gain.describe('+')}, on {covering(gain.labels)}."
    return Finding(gain.verdict(at_least), evidence, len(gain.labels) < len(results.CLASSES))


def trees_reach() -> Finding:
    """The eight variants against their printed rows."""
    found = {m: reaches((m, "paper"), results.COUNTERPARTS["ap"][m, "paper"]) for m in TREES}
    groups = {
        words: ", ".join(m for m, finding in found.items() if finding.verdict == verdict)
        for words, verdict in [
            ("Reached", HOLDS),
            ("Short, but within the interval", IN_PART),
            ("Short", FAILS),
            ("Not measured", UNKNOWN),
        ]
    }
    evidence = " ".join(f"{words}: {names}." for words, names in groups.items() if names)
    return together(*found.values())._replace(evidence=f"{evidence} See Tables 2 and 3.")


def faster(method: str, times: float, exemplars: int | None = None) -> Finding:
    """Is a method so many times faster than NumPy's scan, and than ours? By default, on bus."""
    rows = recorded("ensembles" if exemplars else "methods")
    rows = rows[rows.exemplars == exemplars] if exemplars else rows
    own = rows[rows.name == method].tail(1)
    dense = rows[(rows.name == "exhaustive") & rows.exemplars.isin(own.exemplars)]
    if dense.empty:
        return Finding()
    numpy, ours = np.array([own.unit_seconds.item(), dense.seconds.iloc[-1]]) / own.seconds.item()
    evidence = f"With {own.exemplars.item():,.0f} exemplars, {method} has {numpy:.1f}× the speed "
    evidence += f"of NumPy's dense scan and {ours:.2f}× that of exhaustive."
    return Finding([FAILS, IN_PART, HOLDS][int(numpy >= times) + int(ours >= times)], evidence)


def _trees_beat_ftvq() -> Finding:
    ms = 1000 * recorded("methods").groupby("name").seconds.last()
    if not {"ftvq", *TREES} <= set(ms.index):
        return Finding()
    trees = ms[list(TREES)]
    wins = int((trees < ms["ftvq"]).sum())
    evidence = f"{wins} of 8 are, on bus: {trees.min():.0f} to {trees.max():.0f} ms, "
    verdict = HOLDS if wins == len(trees) else IN_PART if wins else FAILS
    return Finding(verdict, f"{evidence}against {ms['ftvq']:.0f} ms.")


def _logarithmic(column: str, what: str) -> Finding:
    """Generously: time must grow more slowly than the square root of the ensemble's size."""
    rows = recorded("ensembles").query("name == 'tree' and exemplars >= 1000")
    rows = rows.dropna(subset=column).sort_values("exemplars")
    if len(rows) < 2:
        return Finding()
    (few, short), (many, long) = rows[["exemplars", column]].to_numpy()[[0, -1]]
    evidence = f"{what} takes {long / short:.1f}× as long with {many / few:.0f}× the exemplars."
    return judged(long / short < np.sqrt(many / few), evidence)


def _spectral_is_better(measure: str, sign: int, digits: int) -> Finding:
    rows = results.read("taxonomy_trees", ["label", "clustering", "mirrors", measure])
    rows = rows[~rows.mirrors.astype(bool)]
    pairs = rows.pivot(index="label", columns="clustering", values=measure)
    pairs = pairs.reindex(columns=["spectral", "k-means"]).dropna()
    if pairs.empty:
        return Finding()
    ours, other = pairs.mean()
    evidence = f"Mean {measure} {ours:.{digits}f} against {other:.{digits}f}"
    found = judged(sign * (ours - other) > 0, f"{evidence}, on {covering(list(pairs.index))}.")
    return found._replace(partial=len(pairs) < len(results.CLASSES))


def _rescoring() -> Finding:
    rows = results.read("beam_rescoring", ["label", "method", "rescore", "pooling", "ap"])
    rows = rows[rows.pooling == "paper"]
    tree = 100 * rows[rows.method == "tree-flip"].groupby("rescore").ap.mean()
    if not {0, 0.05} <= set(tree.index):
        return Finding()
    full = 100 * rows[rows.method == "exhaustive"].ap.mean()
    evidence = f"tree-flip on val, {covering(list(rows.label.unique()))}: {tree[0]:.1f} without, "
    return together(
        judged(tree[0.05] > tree[0], f"{evidence}{tree[0.05]:.1f} with 5%;"),
        judged(tree[0.05] >= full - 2, f"exhaustive {full:.1f}."),
    )._replace(partial=True)


def _segmentation() -> Finding:
    rows = results.read("transfer_segmentation", ["truth", "method", "rule", "bus"])
    iou = 100 * rows.query("truth == 'model-labelled' and rule == 'paper'").set_index("method").bus
    if not {"exhaustive", "vq-tree-flip-rej"} <= set(iou.index):
        return Finding()
    dense, tree = iou["exhaustive"], iou["vq-tree-flip-rej"]
    evidence = f"IoU {tree:.1f} against exhaustive's {dense:.1f}, on model-labelled masks."
    return judged(tree >= dense - 1.52, evidence)


def _riders() -> Finding:
    rows = results.read("transfer_riders", ["label", "method", "rule", "accuracy", "majority"])
    return together(
        *(
            judged(
                r.accuracy > r.majority, f"{r.label}: {r.accuracy:.0%} against {r.majority:.0%}."
            )
            for r in rows.query("method == 'exhaustive' and rule == 'exemplar'").itertuples()
        )
    )


def of_the_slides() -> Iterator[tuple[str, Finding]]:
    """All AP here is 11-point."""

    def beats(run: Run, over: Run) -> Finding:
        return gains(run, over, measure="ap_11pt")

    svm, platt, nn = ("exhaustive", "paper"), ("exhaustive", "platt"), ("nn", "platt")
    yield (
        "Exemplar SVMs with co-occurrence reach their printed AP",
        reaches(svm, "E-SVM+Co-occ", "ap_11pt"),
    )
    yield "So they do with sigmoids alone", reaches(platt, "E-SVM+Cal", "ap_11pt")
    yield "Co-occurrence beats sigmoids", beats(svm, platt)
    yield "Sigmoids improve nearest neighbours", beats(nn, ("nn", "raw"))
    yield "Learned distances beat nearest neighbours", beats(("dfun", "platt"), nn)
    yield "Exemplar SVMs beat learned distances", beats(platt, ("dfun", "platt"))
    yield "Exemplar SVMs beat one template for the class", beats(svm, ("dalal-triggs", "raw"))
    yield (
        "Mining is the key: it beats no learning, and exemplar-LDA",
        together(beats(platt, nn), beats(svm, ("elda", "paper"))),
    )
    yield "Exemplars predict riders better than the majority answer", _riders()
    yield (
        "Exemplars label a bus's faces with 62.3% accuracy",
        Finding(evidence="The slides' face annotations are not part of VOC, and we have none."),
    )


def of_the_paper() -> Iterator[tuple[str, Finding]]:
    """All AP here is area AP. The losses allowed are those between the paper's printed means."""

    def loses(method: str, against: str, at_most: float) -> Finding:
        return gains((method, "paper"), (against, "paper"), -at_most)

    yield "The full ensemble reaches its printed AP", reaches(("exhaustive", "paper"), "ESVM")
    yield "The eight trees reach their printed AP", trees_reach()
    yield "Lookup tables reach their printed AP", reaches(("ftvq", "paper"), "FTVQ")
    yield "Exemplar-LDA reaches its printed AP", reaches(("elda", "paper"), "ELDA")
    yield "Lookup tables lose at most 0.1", loses("ftvq", "exhaustive", 0.1)
    yield "The tree loses at most 1.1", loses("tree", "exhaustive", 1.1)
    yield "Flipped exemplars lose at most 0.4 more", loses("tree-flip", "tree", 0.4)
    yield "Rejection loses at most 0.3 more", loses("tree-rej", "tree", 0.3)
    yield "All four short cuts lose at most 2.0", loses("vq-tree-flip-rej", "exhaustive", 2.0)
    yield "Rescoring is needed, and 5% comes within 2 points", _rescoring()
    yield (
        "Spectral trees are shallower and better balanced than k-means'",
        together(_spectral_is_better("depth", -1, 1), _spectral_is_better("balance", 1, 2)),
    )
    yield "The tree is 10× faster than a dense scan", faster("tree", 10)
    yield "With flipping and rejection, 38×", faster("tree-flip-rej", 38)
    yield "Every tree is faster than lookup tables alone", _trees_beat_ftvq()
    yield (
        "A tree's cost grows logarithmically",
        together(
            _logarithmic("screen_seconds", "Without rescoring, tree"),
            _logarithmic("seconds", "The whole detection"),
        ),
    )
    yield "With 20,000 exemplars the gain is 500×", faster("vq-tree-rej", 500, exemplars=20_000)
    yield "The fastest tree loses at most 1.5 in segmenting buses", _segmentation()


def _training_time() -> Finding:
    columns = ["stage", "method", "label", "exemplars", "cpu_seconds"]
    rows = results.read("voc2007-runs", columns).query("stage == 'train' and method == 'svm'")
    if rows.empty:
        return Finding()
    minutes = rows.cpu_seconds.sum() / 60
    evidence = f"{minutes:.0f} minutes of CPU time for {rows.exemplars.sum():,.0f} exemplars, "
    evidence += "without calibration."
    if len(rows) < len(results.CLASSES):
        return Finding(UNKNOWN, evidence)
    # Up to an hour, one core would do. Up to two, both must be kept busy.
    return Finding(HOLDS if minutes < 60 else IN_PART if minutes < 120 else FAILS, evidence)


def _all_classes_time() -> Finding:
    rows = recorded("classes").query("name == 'beam'")
    if rows.empty:
        return Finding()
    row = rows.iloc[-1]
    gain = row.unit_seconds / row.seconds
    evidence = f"{1000 * row.seconds:.0f} ms, or B/{gain:.0f}, for {row.classes:.0f} classes."
    whole = row.classes == len(results.CLASSES)
    return judged(gain >= 300, evidence) if whole else Finding(UNKNOWN, evidence)


def our_targets() -> Iterator[tuple[str, Finding]]:
    """What this project set out to reach beyond the papers, with its default pooling."""
    beam, dense = ("beam", "default"), ("exhaustive", "default")
    yield "beam reaches the paper's full ensemble (area)", reaches(beam, "ESVM")
    yield "beam is within 1.0 of our exhaustive (area)", gains(beam, dense, -1)
    yield "beam runs all 20 classes in B/300", _all_classes_time()
    yield "exhaustive reaches the part model, LDPM (11-point)", reaches(dense, "LDPM", "ap_11pt")
    yield "All exemplars train within an hour on two cores", _training_time()


def show(claims: Iterator[tuple[str, Finding]]) -> HTML:
    """A table of claims, verdicts and evidence."""
    rows = "".join(
        f"<tr><td>{escape(claim)}</td><td><strong>{found.verdict}</strong>"
        f"{', where measured' * found.partial}</td><td>{escape(found.evidence) or '–'}</td></tr>"
        for claim, found in claims
    )
    head = "<tr><th>Claim</th><th>Verdict</th><th>Evidence</th></tr>"
    return HTML(f'<table class="table verdicts"><thead>{head}</thead><tbody>{rows}</tbody></table>')
