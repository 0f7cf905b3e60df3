"""Copies of a customer's row are no further evidence."""

import numpy as np
import polars as pl
import pytest

from tests.evaluation.lending import book, evaluate, said, train, upload

BY_CUSTOMER = {"type": "cross_validation", "folds": 5, "group_column": "customer"}


def customers(copies):
    once = book(300, seed=3).drop("application").with_columns(customer=pl.int_range(300), branch=pl.int_range(300) % 6)
    return once[np.arange(300).repeat(copies)]


def test_copies_raise_no_finding_and_are_said_to_be_copies(service):
    name = train(service, upload(service, customers(12)))["name"]
    found = said(evaluate(service, name, BY_CUSTOMER, by=["branch", "opened:quarter"]))
    assert "these 3,600 tell as much as 300 separate ones" in found["rows_not_independent"]
    assert not {"segment_differs", "miscalibrated"} & set(found)


def test_copies_do_not_narrow_the_gap_between_two_models(service):
    def width(copies, method):
        dataset = upload(service, customers(copies))
        models = [train(service, dataset, features=[name])["name"] for name in ("x", "sex")]
        ranking = service.run("/v1/comparisons", {"models": models, "method": method})["ranking"]
        return np.ptp(ranking[1]["difference"]["interval"])

    assert width(9, BY_CUSTOMER) == pytest.approx(width(1, {"type": "cross_validation", "folds": 5}), rel=0.15)


def test_the_stored_model_keeps_together_the_groups_that_it_is_validated_by(service):
    noise = {f"n{index}": np.random.default_rng(index).normal(size=300).round(3).repeat(8) for index in range(4)}
    dataset = upload(service, customers(8).with_columns(**noise).drop("sex"))
    version = service.train(dataset, "status", classifier={"type": "auto"}, validate=BY_CUSTOMER | {"folds": 2})
    assert "x" in version["features"]
    assert version["training"]["metrics"]["auc"] < 0.85  # Customers learnt by heart give nearly 1.
