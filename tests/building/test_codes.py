import numpy as np
import pytest

from oddsmith.training.codes import find_codes

ROWS = 4000
random = np.random.default_rng(0)


def with_codes(values, *codes, share=0.05):
    values = np.array(values, dtype=float)
    for code in codes:
        values[random.random(len(values)) < share] = code
    return values


CODED = {
    "pensioners": (-random.integers(1, 15_000, ROWS), [365243], 0.18),
    "bureau": (random.integers(0, 120, ROWS), [-9, -8, -7], 0.05),
    "short count": (random.poisson(1.5, ROWS), [-9], 0.05),
    "unknown count": (random.poisson(3, ROWS), [-1], 0.05),
    "both ends": (random.normal(0, 20, ROWS), [-999, 999], 0.1),
    "late payments": (random.geometric(0.6, ROWS) - 1, [96, 98], 0.004),
    "mostly never": (random.integers(0, 28, ROWS), [999], 0.96),
    "survey": (random.integers(1, 6, ROWS), [99], 0.05),
    "a richer customer": ([*random.lognormal(10, 0.7, ROWS), 2e6], [999_999], 0.05),
    "two sizes": (random.integers(0, 100, ROWS), [999, 9999], 0.05),
    "beside zeros": (random.lognormal(6, 1, ROWS).round() * (random.random(ROWS) < 0.3), [-2, -1], 0.05),
    "decimal nines": (random.normal(0, 20, ROWS), [-999.9, 9999.99], 0.05),
    "many rows": (random.integers(0, 500, 200_000), [-1, 9999], 0.01),
}
HONEST = {
    "arrears": random.integers(-2, 9, ROWS),
    "sign": random.integers(-1, 2, ROWS),
    "tens": 10 * random.integers(-2, 9, ROWS),
    "temperature": random.normal(20, 7, ROWS).round(),
    "count": random.poisson(0.3, ROWS),
    "flag": 9999 * random.integers(0, 2, ROWS),
    "zero-heavy": random.normal(1000, 20, ROWS).round() * (random.random(ROWS) < 0.4),
    "top-coded": random.lognormal(8, 1, ROWS).round().clip(max=9999),
    "top-coded tail": (100 * random.pareto(1, ROWS)).round().clip(max=9999),
    "products": random.choice([500, 1000, 2000, 5000, 50_000], ROWS),
    "a few refunds": [*random.integers(0, 9000, ROWS), -12, -340, -7],
    "one outlier": [*random.integers(0, 90, ROWS), 9999],
    "blank": [np.nan] * 10,
    "constant": [-1] * 10,
}


@pytest.mark.parametrize("name", CODED)
def test_codes_are_found(name):
    values, codes, share = CODED[name]
    assert find_codes(np.append(with_codes(values, *codes, share=share), np.nan)) == tuple(codes)


@pytest.mark.parametrize("name", HONEST)
def test_quantities_are_left_alone(name):
    assert find_codes(np.array(HONEST[name], dtype=float)) == ()


def test_a_rare_code_beside_a_common_one_does_not_hide_it():
    late = [*random.poisson(0.4, ROWS), *[98] * 15, 96, 96]
    assert find_codes(np.array(late, dtype=float)) == (96, 98)
