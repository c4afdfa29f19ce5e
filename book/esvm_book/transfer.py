"""Galleries and tables for the two chapters on label transfer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Patch
from PIL import Image

from esvm_book import results
from esvm_book.bus_masks import model_mask, stored
from esvm_book.page import panels, table
from esvm_core import Detections, Detector
from esvm_core.boxes import iou
from esvm_core.data import Annotation, Dataset, Sample
from esvm_core.metrics import TRUE, match
from esvm_core.transfer import Angle, Attachment, Boxes, LabelMap, Mask, Mesh, Tag, transfer
from esvm_core.transfer.drawing import COLOURS, closeup, overlay

if TYPE_CHECKING:
    from IPython.display import HTML

POSES = ["frontal", "left", "rear", "right"]
RIDING = 0.2  # the original's rule: a person rides an object if their boxes' IoU is above this


class Case(NamedTuple):
    """A test image, one true detection in it, and the object that was detected."""

    sample: Sample
    found: Detections
    truth: Annotation


def cases(detector: Detector, data: Dataset, method: str = "exhaustive") -> list[Case]:
    """The true detections of a one-class detector in a data set, best first."""
    (label,) = detector.labels
    found = [
        Case(sample, one, truth)
        for sample in data.containing(label)
        for truth, one in matches(sample, detector.detect(sample.image(), method), label).items()
    ]
    return sorted(found, key=lambda case: -case.found.scores[0])


def matches(sample: Sample, found: Detections, label: str) -> dict[Annotation, Detections]:
    """Each object that was found, at whatever score, and its detection under VOC's rules."""
    objects, boxes = [o for o in sample.objects if o.label == label], sample.boxes(label)
    verdicts = match(found.boxes, boxes, np.array([o.difficult for o in objects], bool))
    true = np.flatnonzero(verdicts == TRUE)
    return {objects[iou(found.boxes[[i]], boxes).argmax()]: found[i] for i in true}


def rider_of(sample: Sample, box: object) -> Boxes:
    """The person who overlaps a box most, if that counts as riding."""
    people = sample.boxes("person")
    overlaps = iou(np.reshape(np.array(box), (1, 4)), people)[0]
    return Boxes(people[(overlaps > RIDING) & (overlaps == overlaps.max(initial=0))][:1])


def best_aligned(shown: Sequence[Case]) -> list[Case]:
    """The cases in order of how well the aligned box fits the true one."""
    return sorted(shown, key=lambda c: -iou(c.found.aligned_boxes, np.array([c.truth.box])).item())


def varied(shown: Sequence[Case], count: int) -> list[Case]:
    """The first few cases that name different exemplars."""
    first: dict[int, Case] = {}
    for case in shown:
        first.setdefault(case.found.exemplars[0], case)
    return list(first.values())[:count]


def _note(ax: plt.Axes, text: str) -> None:
    tag = {"facecolor": "white", "edgecolor": "none", "pad": 2, "alpha": 0.9}
    ax.text(0.03, 0.04, text, size=8, transform=ax.transAxes, bbox=tag, parse_math=False)


def _said(attachment: Attachment | None) -> str:
    if isinstance(attachment, Angle):
        return f"{attachment.degrees:.0f}°"
    return str(attachment.value) if isinstance(attachment, Tag) else "none"


def gallery(
    detector: Detector, data: Dataset, shown: Sequence[Case], name: str, tag: str = ""
) -> None:
    """A row for each case: the exemplar from ``data``, its label, the detection, the transfer."""
    sources, what = {sample.name: sample for sample in data}, name.replace("mesh", "3D model")
    titles = ["exemplar  →", f"its {what}  →", "detection  →", f"transferred {what}"]
    axes = np.array(panels(4, len(shown), 1.55, titles)).reshape(-1, 4)
    for row, (sample, found, truth) in zip(axes, shown, strict=True):
        exemplar, mirrored = detector.exemplars[found.exemplars[0]], found.mirrored[0]
        own, (inherited,) = exemplar.attachments[name], transfer(detector, found, name)
        assert inherited is not None
        source, image = (Image.fromarray(s.image()) for s in (sources[exemplar.source], sample))
        margin, box = 1.1 if isinstance(own, Boxes) else 0.25, found.aligned_boxes[0]
        outline = [Boxes(found.aligned_boxes)] if not isinstance(own, Boxes) else []
        row[0].imshow(closeup(source, exemplar.box, margin=margin))
        row[1].imshow(closeup(source, exemplar.box, [own], margin=margin))
        row[2].imshow(closeup(image, box, outline, margin=margin))
        row[3].imshow(closeup(image, box, [inherited], margin=margin))
        _note(row[2], f"{found.labels[0]} {found.scores[0]:.2f}" + ", mirrored" * int(mirrored))
        if tag:
            _note(row[1], _said(exemplar.attachments.get(tag)))
            said, true = transfer(detector, found, tag)[0], truth.attachments().get(tag)
            _note(row[3], f"{_said(said)} (truth: {_said(true)})")
        if isinstance(own, Boxes) and not len(own.xyxy):
            _note(row[1], "nobody")
            _note(row[3], "nobody")
    if isinstance(own, LabelMap):
        parts = zip(COLOURS, own.names[1:], strict=False)
        keys = [Patch(color=colour / 255, label=part) for colour, part in parts]
        plt.gcf().legend(handles=keys, loc="outside lower center", ncols=len(keys))


def masked(image: np.ndarray, mask: np.ndarray) -> Image.Image:
    """An image with a mask of the same size laid over it."""
    picture = Image.fromarray(image)
    return overlay(picture, Mask(mask), (0, 0, *picture.size))


def show_votes(image: np.ndarray, votes: np.ndarray, threshold: float) -> None:
    """An image, its rescaled votes, and the mask that a threshold leaves."""
    axes = panels(3, height=2.15, titles=["image", "rescaled votes", f"above {threshold:g}"])
    axes[0].imshow(image)
    heat = axes[1].imshow(votes, cmap="magma", vmin=-1, vmax=1)
    axes[2].imshow(masked(image, votes > threshold))
    plt.colorbar(heat, ax=axes[1], ticks=[-1, 0, 1], shrink=0.8, pad=0.01)


def silhouettes(count: int = 40) -> None:
    """Evenly spaced examples of the model-labelled masks."""
    keys = list(stored())
    for ax, key in zip(panels(10, count // 10, 0.62), keys[:: len(keys) // count], strict=False):
        mask = model_mask(key)
        ax.imshow(~mask[mask.any(axis=1)][:, mask.any(axis=0)], cmap="gray", vmin=-0.3, vmax=1)


def segmentation_table() -> HTML:
    """Our bus segmentation beside the paper's."""
    import pandas as pd

    rows = results.read("transfer_segmentation").set_index(["truth", "method", "rule"])
    ours, voc = rows.loc["model-labelled"], rows.loc["VOC"]
    frame = 100 * ours[["bus", "background"]]
    frame["bus, VOC's masks"] = 100 * voc.bus
    frame["background, VOC's masks"] = 100 * voc.background
    for method, name in [("exhaustive", "ESVM"), ("vq-tree-flip-rej", "VQ-Flip-rej")]:
        frame.loc[(method, "published"), :] = results.published(name, "segmentation_iou")
    order = ["exhaustive", "vq-tree-flip-rej", "beam", "none"]
    frame = pd.concat([frame.loc[[method]] for method in order]).rename_axis([None, None])
    note = (
        f"IoU in percent. Left: {ours.images.iloc[0]} test images, against model-labelled masks. "
        f"Right: the {voc.images.iloc[0]} of them that have VOC's own masks. "
        "Published: Becattini et al. (2017), against masks that they drew."
    )
    return table(frame, note)


def show_confusion(counts: np.ndarray, ax: plt.Axes, columns: Sequence[str] = POSES) -> None:
    """Counts of true pose against transferred pose, shaded by their share of the row."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (y, x), count in np.ndenumerate(counts):
        colour = "white" if shares[y, x] > 0.55 else "black"
        ax.text(x, y, f"{count:.0f}", ha="center", va="center", color=colour, size=9)
    ax.set_xticks(range(len(columns)), columns, rotation=40, ha="right")
    ax.set_yticks(range(len(POSES)), POSES)
    ax.set(xlabel="transferred pose", ylabel="true pose")


def pose_counts(detector: Detector, shown: Sequence[Case]) -> np.ndarray:
    """How often each true pose was given each pose."""
    counts = np.zeros((len(POSES), len(POSES)))
    for _, found, truth in shown:
        true, said = truth.attachments()["pose"], transfer(detector, found, "pose")[0]
        counts[POSES.index(_said(true)), POSES.index(_said(said))] += 1
    return counts


def show_yaws(true: np.ndarray, said: np.ndarray, ax: plt.Axes) -> None:
    """Transferred against true yaw."""
    for shift, style in [(0, "-"), (180, ":"), (-180, ":")]:
        ax.axline((0, shift), slope=1, color="grey", linestyle=style, linewidth=1)
    ax.scatter(true, said, s=22, zorder=3, clip_on=False)
    ticks, limits = range(-180, 181, 90), (-180, 180)
    ax.set(xticks=ticks, yticks=ticks, xlim=limits, ylim=limits, aspect=1)
    ax.set(xlabel="true yaw (degrees)", ylabel="transferred yaw (degrees)")


def show_meshes(pairs: Sequence[tuple[Case, Mesh]]) -> None:
    """Meshes over their detections, side by side."""
    for ax, ((sample, found, _), mesh) in zip(panels(len(pairs), height=3), pairs, strict=True):
        picture = Image.fromarray(sample.image())
        ax.imshow(closeup(picture, found.aligned_boxes[0], [mesh], size=(480, 360), margin=0.5))


def rendered_table() -> HTML:
    """Faces and yaw for each way of naming an exemplar."""
    rows = results.read("transfer_rendered").set_index(["scope", "label", "method"])
    own, common = rows.loc["own"], rows.loc["common"]
    columns = {
        "found (%)": 100 * own.found / own.objects,
        "faces (%)": 100 * common.faces,
        "median yaw error (°)": common.yaw_median,
        "back to front (%)": 100 * common.reversed,
    }
    note = (
        f"Rendered scenes with {own.objects['bus'].iloc[0]} buses and {own.objects['car'].iloc[0]} "
        "cars. Found: detected at any score. The other columns are measured on the "
        f"{common.found['bus'].iloc[0]} buses and {common.found['car'].iloc[0]} cars that every "
        "method finds. Faces: the share of true left, front and right pixels that get their label."
    )
    return table(own[[]].assign(**columns).rename_axis([None, None]), note)


def rider_table() -> HTML:
    """Is someone riding it? Ours beside the slides'."""
    import pandas as pd

    rows = results.read("transfer_riders").set_index(["method", "rule", "label"]).sort_index()
    ours = rows.loc["exhaustive", "exemplar"]
    lines = {
        ("published", "majority vote"): results.published("majority vote", "rider_accuracy"),
        ("published", "exemplar"): results.published("E-SVM", "rider_accuracy"),
        ("exhaustive", "majority vote"): 100 * ours.majority,
    }
    for method in ["exhaustive", "beam"]:
        lines[method, "exemplar"] = 100 * rows.loc[method, "exemplar"].accuracy
        lines[method, "hits vote"] = 100 * rows.loc[method, "vote"].accuracy
    found = ", ".join(f"{row.found} of {row.objects} {row.Index}s" for row in ours.itertuples())
    note = (
        "Accuracy in percent on the test objects that each method finds; for exhaustive, "
        f"{found}. Published: Malisiewicz's slides (2011)."
    )
    return table(pd.DataFrame(lines).T[["bicycle", "motorbike", "horse"]], note)


def show_voc_poses() -> None:
    """The confusion of VOC's poses under exhaustive search, with the hits voting."""
    rows = results.read("transfer_viewpoints").query("method == 'exhaustive' and rule == 'vote'")
    _, axes = plt.subplots(1, 3, figsize=(8, 3), sharey=True)
    for ax, (label, own) in zip(axes, rows.groupby("label"), strict=True):
        counts = own.pivot(index="truth", columns="predicted", values="count")
        show_confusion(counts.reindex(index=POSES, columns=POSES).fillna(0).to_numpy(), ax)
        ax.set_title(str(label))
        ax.label_outer()


def pose_table() -> HTML:
    """The share of found objects that get their own pose."""
    import pandas as pd

    rows = results.read("transfer_viewpoints").query("predicted != 'missed'")
    keys = ["method", "rule", "label"]
    right = rows.query("truth == predicted").groupby(keys)["count"].sum()
    accuracy = (right / rows.groupby(keys)["count"].sum()).unstack()
    poses = rows.query("method == 'exhaustive' and rule == 'vote'").groupby(["label", "truth"])
    shares = poses["count"].sum().unstack()
    lines = {("exhaustive", "majority vote"): shares.max(axis=1) / shares.sum(axis=1)}
    for method in ["exhaustive", "beam"]:
        lines[method, "exemplar"] = accuracy.loc[method, "exemplar"]
        lines[method, "hits vote"] = accuracy.loc[method, "vote"]
    note = "Accuracy in percent on the test objects with a pose that each method finds."
    return table(100 * pd.DataFrame(lines).T.rename_axis(columns=None), note)
