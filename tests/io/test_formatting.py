import numpy as np
import pytest

from mvtrack.io.formatting import FEW, format_lines

LINE = '<é a="%d" %s>%.2f,%.4f,%.6g,%d\n'


@pytest.mark.parametrize("odd", [0.0, np.nan, -np.inf, 1e14])
def test_many_rows_are_written_as_python_writes_each(odd):
    rng, count = np.random.default_rng(0), 3 * FEW
    ties = rng.integers(-100_000, 100_000, count) / rng.choice([8, 200, 1000, 20_000], count)
    ties[:4] = odd, -0.001, 0.999, 2.675
    wide = rng.normal(size=count) * 10.0 ** rng.integers(-8, 7, count)
    words = rng.choice(["", "person", '"Gabel, stäpler"'], count)
    columns = [
        rng.integers(-9, 9, count),
        words,
        ties,
        np.where(wide > 0, ties, wide),
        wide,
        10**14 + ties.argsort() ** 2,
    ]
    rows = zip(*(column.tolist() for column in columns), strict=True)
    assert format_lines(LINE, columns).splitlines() == [LINE[:-1] % row for row in rows]
