"""Move rows to and from their groups' places in a table or an order."""

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.kernels.jit import kernel


@kernel
def add_rows(block: Floats, codes: Ints, table: Floats) -> None:
    """table[codes[i]] += block[i] for each row i."""
    for i in range(len(codes)):
        code = codes[i]
        for j in range(block.shape[1]):
            table[code, j] += block[i, j]


@kernel
def subtract_rows(block: Floats, codes: Ints, table: Floats) -> None:
    """block[i] -= table[codes[i]] for each row i."""
    for i in range(len(codes)):
        code = codes[i]
        for j in range(block.shape[1]):
            block[i, j] -= table[code, j]


@kernel
def counting_sort(codes: Ints, cursor: Ints, order: Ints) -> None:
    """Fill `order` with the rows of each group in turn; `cursor` holds where each group starts."""
    for row in range(len(codes)):
        order[cursor[codes[row]]] = row
        cursor[codes[row]] += 1


@kernel
def column_products(columns: Floats, rows: Ints | None, values: Floats) -> Floats:
    """`values @ columns[:, rows].T`, reading each column once for every two of the values."""
    products = np.empty((len(values), len(columns)))
    for j in range(len(columns)):
        for k in range(0, len(values), 2):
            other = min(k + 1, len(values) - 1)
            first, second, one, two = values[k], values[other], 0.0, 0.0
            for i in range(len(first)):
                cell = columns[j, i] if rows is None else columns[j, np.uint64(rows[i])]
                one, two = one + first[i] * cell, two + second[i] * cell
            products[k, j], products[other, j] = one, two
    return products
