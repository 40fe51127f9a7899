import json

import numpy as np
import pytest
from scipy.stats import norm

import hushwave
from hushwave.channels.measured import MeasuredGains
from hushwave.channels.named import as_channel
from hushwave.errors import UsageError


def test_real_gains_give_the_mean_of_their_error_rates(outside_data):
    path = outside_data / "csi" / "intel5300.npy"
    power = np.abs(np.load(path)) ** 2
    expected = norm.sf(np.sqrt(100 * power / power.mean()))[:, np.arange(48) % 30].mean()
    point = hushwave.ber("qam-2", channel=str(path), snr=20, eve=False, errors=5000).bob[0]
    assert point.bits.rate == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_rows_can_be_levelled_at_any_scale(scale):
    gains = MeasuredGains(scale * np.array([[1, 1j], [10, -10]]), normalise="rows").gains
    assert np.allclose(gains, [[1, 1j], [1, -1]])


@pytest.mark.parametrize("null_gain", [0, 1e-9, 0.01, np.nan, np.inf])
def test_null_subcarriers_and_empty_snapshots_carry_no_data_and_are_reported(run, null_gain):
    gains = np.ones((20, 64), complex)
    gains[:, 27:38] = null_gain
    gains[3], gains[7] = 0, np.nan
    np.save("gains.npy", gains)
    outcome = run("ber qam-2 --channel gains.npy --snr 7 --no-eve --json")
    assert json.loads(outcome.out)[0]["bob"][0]["bits"]["rate"] == pytest.approx(norm.sf(10**0.35), rel=0.05)
    assert "11 null subcarriers, excluded from data: 27, 28," in outcome.err
    assert "2 empty snapshots, excluded from data: 3, 7" in outcome.err


@pytest.mark.filterwarnings("error")
def test_deep_fades_are_not_null_subcarriers(rng):
    gains = rng.normal(size=(200, 60)).view(complex)
    gains[5, 5], gains[9], gains[:, 11] = 0, 1e-3 * gains[9], 0.05 * gains[:, 11]
    assert MeasuredGains(gains).gains.shape == (200, 30)
    assert MeasuredGains([[1, 1, 1e-3]], null_db=-70).gains.shape == (1, 3)


@pytest.mark.parametrize(
    ("gains", "message"),
    [
        ([], "from 1 to"),
        ([0, 0], "all 0"),
        ([[1, 1], [1, np.nan]], "snapshot 1, subcarrier 1 is NaN"),
        (["a"], "numbers"),
        ([[1], [1, 2]], "rows"),
    ],
)
def test_a_bad_table_is_refused(gains, message):
    with pytest.raises(UsageError, match=message):
        MeasuredGains(gains)


def test_a_damaged_or_pickled_file_is_refused(tmp_path):
    path = tmp_path / "gains.npy"
    np.save(path, np.ones((100, 30), np.complex64))
    whole = path.read_bytes()
    np.save(path, np.array([{}], object))
    for content in (
        path.read_bytes(),
        whole[:500],
        whole[:20],
        b"",
        b"1,2,3\n",
        whole.replace(b"}", b"(", 1),
    ):
        path.write_bytes(content)
        with pytest.raises(UsageError, match="damaged"):
            as_channel(path)


def test_gains_that_are_also_the_output_are_not_called_damaged(run):
    np.save("gains.npy", np.ones(100))
    assert "is an input" in run("audit qam-2 --channel gains.npy --report gains.npy --force").err
