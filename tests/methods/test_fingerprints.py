import numpy as np
import pytest

from markerlab.methods.application.fingerprints import telling_values, value_prints


@pytest.mark.parametrize(
    ("n_markers", "decimals", "share_kept"), [(3, 6, 1), (1, 6, 0), (3, 1, 0), (3, 2, 0)]
)
def test_a_few_markers_tell_patients_apart_only_if_finely_measured(n_markers, decimals, share_kept):
    rng = np.random.default_rng(0)
    seen, new = rng.normal(8, 1, (2, 200, n_markers)).round(decimals).astype(np.float32)
    prints = set(filter(None, telling_values(seen, value_prints(seen, "salt"))))
    assert len(prints) / 200 == pytest.approx(share_kept, abs=0.05)
    assert not prints & set(value_prints(new, "salt"))
