"""What exemplar SVMs are compared with.

Three baselines make one template for each exemplar, and are passed to ``esvm.train`` as its
``trainer``. The fourth makes one template for a whole class, and returns a detector itself.
"""

from esvm_core.learning.baselines.category import dalal_triggs
from esvm_core.learning.baselines.lda import exemplar_lda
from esvm_core.learning.baselines.neighbours import distance_functions, nearest_neighbour
from esvm_core.learning.baselines.sigmoids import calibrate_sigmoids

__all__ = [
    "calibrate_sigmoids",
    "dalal_triggs",
    "distance_functions",
    "exemplar_lda",
    "nearest_neighbour",
]
