"""Rounding a layer's weights to 8 bits."""

import numpy as np
from numpy.typing import NDArray

from ring_export.builder import Floats

DAMPING = 0.1  # of the mean variance: calibration sees few images, so trust its covariance only so far
INT8_MAX_LEVEL = 127
# Without VNNI, x86 adds pairs of uint8 × int8 products in 16 bits. 2 × 255 × 64 does not saturate that sum.
NON_SATURATING_MAX_LEVEL = 64
_BLOCK_ROWS = 32


def round_weight(
    weight: Floats, covariance: Floats | None = None, max_level: int = INT8_MAX_LEVEL
) -> tuple[NDArray[np.int8], Floats]:
    """A matrix (inputs, outputs) as levels, and the scale of each output.

    Given the inputs' covariance, rows are rounded in turn, and the later ones make up for the error so far
    (GPTQ, by Frantar et al.). That leaves little error in the directions along which the inputs vary most.
    """
    scales = np.maximum(np.abs(weight).max(axis=0) / max_level, 1e-12).astype(np.float32)
    levels = np.ascontiguousarray(weight / scales)
    if covariance is None or not covariance.trace() > 0:
        return np.rint(levels).astype(np.int8), scales
    damped = covariance / covariance.diagonal().mean() + DAMPING * np.eye(len(weight), dtype=np.float32)
    factor = np.linalg.cholesky(damped[::-1, ::-1])[::-1, ::-1]  # upper, and factor @ factor.T is `damped`
    shares = np.ascontiguousarray((factor / factor.diagonal()).T)  # [i, j]: what row i takes of row j's error
    errors = np.empty_like(levels)
    for start in range(0, len(levels), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        wanted = levels[block] + shares[block, :start] @ errors[:start]
        for row, target in enumerate(wanted, start):
            rounded = np.rint(target + shares[row, start:row] @ errors[start:row]).clip(-max_level, max_level)
            errors[row], levels[row] = levels[row] - rounded, rounded
    return levels.astype(np.int8), scales
