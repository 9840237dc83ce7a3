"""Which inputs matter: one module for each family of measures.

``score_inputs`` gives any of ``MEASURES`` for each input, and ``rank_key`` makes scores sortable.
``explain_rows`` gives LIME or Shapley values row by row. ``Swapper(model, values)`` predicts with
some inputs ``shuffled`` or ``replaced``, at the cost of those inputs' weights alone.
"""

from evosift.measures.catalogue import (
    DEFAULT_MEASURES,
    MEASURES,
    explain_rows,
    rank_key,
    score_inputs,
)
from evosift.measures.swaps import Swapper

__all__ = [
    "DEFAULT_MEASURES",
    "MEASURES",
    "Swapper",
    "explain_rows",
    "rank_key",
    "score_inputs",
]
