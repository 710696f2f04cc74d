"""Kernel matrices, each from one matrix product."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spanfuse.data import Array

KERNELS = ("linear", "poly", "sigmoid", "rbf")
CHUNK = 2**17  # kernel values worked on at once: few enough to stay in the processor's cache
MIN_ROWS = 128  # fewer make the matrix product slow


@dataclass(frozen=True, eq=False)
class Kernel:
    """One of scikit-learn's four kernels, with `coef0` at its default of zero."""

    name: str
    gamma: float
    degree: int = 3

    def __call__(self, x: Array, basis: Array) -> Array:
        """(samples, features), (basis, features) -> (samples, basis), in float64."""
        x, basis = x.astype(float, copy=False), basis.astype(float, copy=False)
        if self.name == "linear":
            return x @ basis.T
        if self.name == "rbf":
            # With the squared lengths as two more columns, the product is the whole exponent.
            left = np.column_stack([2 * x, -np.vecdot(x, x), -np.ones(len(x))])
            right = np.column_stack([basis, np.ones(len(basis)), np.vecdot(basis, basis)])
            exponent = (self.gamma * left) @ right.T
            # The lower limit avoids denormal numbers, which are very slow.
            return np.exp(np.clip(exponent, -60, 0, out=exponent), out=exponent)
        product = (self.gamma * x) @ basis.T
        if self.name == "sigmoid":
            return np.tanh(product, out=product)
        for rows in np.array_split(product, product.size // CHUNK + 1):
            base = rows.copy()
            for _ in range(self.degree - 1):  # many times faster than np.power
                rows *= base
        return product

    def reduce(self, x: Array, basis: Array, function: Callable[[Array], Array]) -> Array:
        """`function(kernel(x, basis))` for a function that works row by row, without holding the whole matrix."""
        rows = max(CHUNK // len(basis), MIN_ROWS)
        return np.concatenate([function(self(part, basis)) for part in np.array_split(x, len(x) // rows + 1)])
