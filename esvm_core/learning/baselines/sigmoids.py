"""Calibrating templates that have no margin."""

from esvm_core.calibration.pooling import Calibration, fit_sigmoids
from esvm_core.ensemble import Ensemble
from esvm_core.learning.indexing import Material, scan_for_calibration


def calibrate_sigmoids(ensemble: Ensemble, material: Material, progress: bool = False) -> None:
    """Prepare "exhaustive" for the "platt" pooling alone.

    Nearest neighbours fire everywhere, so counting which fire together is slow and tells nothing.
    """
    (images,) = scan_for_calibration(ensemble, ["exhaustive"], material, progress)
    ensemble.calibrations["exhaustive"] = Calibration(fit_sigmoids(images, len(ensemble)))
