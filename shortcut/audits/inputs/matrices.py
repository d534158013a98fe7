"""The former name of `read_embeddings`."""

from typing import Any

from shortcut.audits.inputs.embeddings import BLOCK, Matrix, read_embeddings

__all__ = ["BLOCK", "Matrix", "as_matrix"]


def as_matrix(values: Any, other_columns: Any = (), encoding: Any = None, label: Any = None) -> Matrix:
    return read_embeddings(values, None, label)
