import numpy as np
import pytest

from hushwave.link.hearing import Hearing
from tests.link.air import KEY
from tests.link.framed import LONG, framed, noisy


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("HUSHWAVE_THREADS", "2")


def heard(chunks, is_stored):
    return [
        (frame.report, frame.payload) for each in Hearing(KEY, None).read(chunks, is_stored) for frame in each
    ]


def test_a_stored_recording_gives_the_same_frames_a_piece_later():
    chunks = np.array_split(np.pad(framed(5), (0, 60_000)), 9)
    prompt, late = ([len(each) for each in Hearing(KEY, None).read(chunks, lag)] for lag in (False, True))
    assert late == [0, *prompt[:-1]]
    assert heard(chunks, True) == heard(chunks, False)
    assert [report.status for report, _ in heard(chunks, True)] == ["ok"] * 5


@pytest.mark.parametrize("pieces", [1, 4, 23])
def test_frames_that_are_still_being_opened_survive_a_realignment_of_i_and_q(pieces):
    samples = framed(9).copy()
    samples.imag[3 * LONG :] = np.roll(samples.imag[3 * LONG :], 1)
    frames = heard(np.array_split(noisy(samples, 20), pieces), True)
    assert [report.index for report, payload in frames if payload] == list(range(9))
