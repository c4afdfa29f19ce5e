"""Train the motorbike detector that ships with the library, on PASCAL VOC 2007's trainval split."""

import argparse
from dataclasses import replace
from pathlib import Path

import esvm_core as esvm
from esvm_core.storage import PRETRAINED

LARGEST = 3_000_000  # bytes


def shareable(detector: esvm.Detector) -> esvm.Detector:
    """Only what was learned. Positives and masks are made from VOC's photographs, so they go."""
    ensembles = []
    for ensemble in detector.ensembles:
        exemplars = tuple(
            replace(
                exemplar, attachments={k: v for k, v in exemplar.attachments.items() if k == "pose"}
            )
            for exemplar in ensemble.exemplars
        )
        ensembles.append(replace(ensemble, exemplars=exemplars, positives=None))
    return replace(detector, ensembles=ensembles)


def main() -> None:
    """The command."""
    parser = argparse.ArgumentParser("python -m data_scripts.train_pretrained", description=__doc__)
    parser.add_argument("voc", type=Path, help="the VOC2007 folder")
    parser.add_argument(
        "--trained", type=Path, help="start from this model, as `reproduce --export` writes it"
    )
    args = parser.parse_args()
    if args.trained:
        detector = esvm.load(args.trained)
    else:
        detector = esvm.train(esvm.open_dataset(args.voc, "trainval"), "motorbike")
    PRETRAINED.mkdir(exist_ok=True)
    shareable(detector).save(path := PRETRAINED / "motorbike.npz")
    print(f"{path.name}: {path.stat().st_size:,} bytes, of {LARGEST:,} allowed")


if __name__ == "__main__":
    main()
