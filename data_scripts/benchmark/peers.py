"""What the library is compared with: B, PyTorch, scikit-image and scikit-learn."""

import time
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import esvm_core as esvm
from data_scripts.benchmark.clock import Row, once, typical
from data_scripts.benchmark.inputs import LABEL, Inputs, resized
from esvm_core.features import FRAME, STEP
from esvm_core.features.canvas import BORDER
from esvm_core.learning import solver

SVM_NEGATIVES = 1000


def padded_levels(image: np.ndarray) -> list[np.ndarray]:
    """The float32 pyramid, with the border that gives it the same windows as a ``Canvas``."""
    rings = (BORDER - 1, BORDER - 1)
    return [np.pad(level.cells, (rings, rings, (0, 0))) for level in esvm.pyramid(image)]


def window_rows(level: np.ndarray) -> np.ndarray:
    """A level's windows, one in each row."""
    shape = (FRAME, FRAME, level.shape[2])
    return sliding_window_view(level, shape).reshape(-1, np.prod(shape))


def unit(inputs: Inputs, exemplars: int) -> Row:
    """B: cut out every window of a ready pyramid, and multiply by the templates and their mirrors.

    Its time does not depend on what the image shows, so one image serves.
    """
    count = min(exemplars, inputs.largest_unit)
    templates = resized(esvm.load(inputs.model())[LABEL], count).templates.with_mirrors()
    weights = np.ascontiguousarray(templates.weights.reshape(2 * count, -1).T)
    levels = padded_levels(inputs.images()[0])

    def scan() -> np.ndarray:
        spent = np.zeros(2)
        for level in levels:
            start = time.perf_counter()
            rows = window_rows(level)
            spent += time.perf_counter() - start, once(np.matmul, rows, weights)
        return spent

    passes = [scan()]
    while len(passes) < 5 and (len(passes) + 1) * passes[0].sum() < 4 * inputs.patience:
        passes.append(scan())
    cutting, product = min(passes, key=np.sum)  # the fastest pass is the hardest to beat
    return {"cutting": cutting, "product": product, "exemplars": count}


def pytorch(inputs: Inputs) -> Iterator[Row]:
    """``conv2d`` on B's pyramid and templates, scores only, in its better memory layout."""
    import torch

    torch.set_num_threads(1)
    weights = esvm.load(inputs.model())[LABEL].templates.with_mirrors().weights
    arrays = [weights, *(level[None] for level in padded_levels(inputs.images()[0]))]
    for name in ("float32", "bfloat16"):
        times = []
        for layout in (torch.channels_last, torch.contiguous_format):
            tensors = [torch.from_numpy(array).permute(0, 3, 1, 2) for array in arrays]
            bank, *levels = (
                t.to(getattr(torch, name)).contiguous(memory_format=layout) for t in tensors
            )
            with torch.inference_mode():
                passes = [[once(torch.conv2d, x, bank) for x in levels] for _ in range(2)]
            times.append(np.min(passes, axis=0).sum())
        note = f"PyTorch {torch.__version__}"
        yield {"name": f"conv2d {name}", "seconds": min(times), "note": note}


def features(inputs: Inputs) -> Iterator[Row]:
    """Our whole pyramid, and scikit-image's HOG of the finest level alone."""
    from skimage.feature import hog

    def one_level(image: np.ndarray) -> np.ndarray:
        return hog(image, pixels_per_cell=(8, 8), cells_per_block=(2, 2), channel_axis=-1)

    images = inputs.images()
    ways = {"Canvas.of": esvm.Canvas.of, "esvm.pyramid": esvm.pyramid, "esvm.hog": esvm.hog}
    for name, work in (ways | {"skimage.feature.hog": one_level}).items():
        work(images[0])  # type: ignore[operator]
        yield {"name": name, "seconds": typical(work, images, inputs.patience)}  # type: ignore[arg-type]


def solvers(inputs: Inputs) -> Iterator[Row]:
    """Exemplar SVMs from a cold start, each on the hardest windows among a sample."""
    from sklearn.svm import SVC

    ensemble, random = esvm.load(inputs.model())[LABEL], np.random.default_rng(0)
    assert ensemble.positives is not None
    canvases = map(esvm.Canvas.of, inputs.images()[:8])
    pool = np.concatenate([c.features(random.choice(c.windows, 1000)) for c in canvases])
    problems = []
    for e in range(3):
        left, top, right, bottom = ensemble.templates.extents[e]
        hardest = np.argsort(-ensemble.templates[e].score(pool)[:, 0])[:SVM_NEGATIVES]
        both = np.concatenate([ensemble.positives[e : e + 1] * np.float32(STEP), pool[hardest]])
        problems.append(both[:, top:bottom, left:right].reshape(len(both), -1))

    def ours(x: np.ndarray) -> tuple[np.ndarray, float]:
        return solver.solve(x[0], x[1:])[:2]

    def theirs(x: np.ndarray) -> tuple[np.ndarray, float]:
        svc = SVC(kernel="linear", class_weight={1: solver.C_POSITIVE, -1: solver.C_NEGATIVE})
        svc.fit(x, [1] + [-1] * (len(x) - 1))
        return svc.coef_[0], svc.intercept_[0]

    for name, work in (("solver.solve", ours), ("sklearn.svm.SVC", theirs)):
        reached = np.mean([solver.objective(*work(x), x[0], x[1:]) for x in problems])
        seconds = typical(work, problems, inputs.patience)
        yield {"name": name, "seconds": seconds, "note": f"mean objective {reached:.4f}"}
