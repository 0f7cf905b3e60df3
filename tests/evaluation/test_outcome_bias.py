import numpy as np
import pytest

from oddsmith.evaluation.outcome_bias import approved_only


@pytest.mark.parametrize(
    ("of_declined", "of_approved", "warns"),
    [(0, 1, True), (0.05, 0.6, True), (1, 0, True), (0.5, 0.5, False), (0.02, 0.02, False), (0, 0, False)],
)
def test_only_outcomes_missing_on_one_side_draw_the_warning(of_declined, of_approved, warns):
    declined = np.arange(2000) < 400
    known = np.random.default_rng(0).random(2000) < np.where(declined, of_declined, of_approved)
    assert bool(approved_only(declined, known)) == warns


@pytest.mark.parametrize("declined", [0, 2])
def test_too_few_declined_to_tell(declined):
    assert approved_only(np.arange(100) < declined, np.arange(100) >= 50) == []
