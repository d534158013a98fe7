"""The kernel theory of Hermann et al. (§6) and of Xu & Zheng. Nothing here trains a network.

For Hermann et al., read `profiles` (how each kernel is derived), `kernels` (their matrices), `spectrum` (Theorems 1
and 2) and `sensitivity` (Theorems 3 and 4). For Xu & Zheng, read `subspace`, `svm` and `quality`.
"""

from shortcut.theory.kernels import gram, network_kernel
from shortcut.theory.mixture import Mixture
from shortcut.theory.profiles import best_quadratic, profile
from shortcut.theory.quality import eigenfunctions, fisher_kernel, quality_curve
from shortcut.theory.sensitivity import alignment, sensitivities, sensitivity_gap
from shortcut.theory.spectrum import Spectrum, gradient_flow, ridge, soft_margin
from shortcut.theory.subspace import (
    class_probabilities,
    maximal_correlation,
    projection,
    projection_kernel,
    subspace_quality,
    whiten,
)
from shortcut.theory.svm import soft_svm, soft_threshold

__all__ = [
    "Mixture",
    "Spectrum",
    "alignment",
    "best_quadratic",
    "class_probabilities",
    "eigenfunctions",
    "fisher_kernel",
    "gradient_flow",
    "gram",
    "maximal_correlation",
    "network_kernel",
    "profile",
    "projection",
    "projection_kernel",
    "quality_curve",
    "ridge",
    "sensitivities",
    "sensitivity_gap",
    "soft_margin",
    "soft_svm",
    "soft_threshold",
    "subspace_quality",
    "whiten",
]
