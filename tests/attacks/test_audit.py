import hashlib
import math
from dataclasses import replace

import numpy as np
import pytest

import hushwave
from benchmarks.audit_planted import MarkedVeil, Planted, key_bits
from hushwave.attacks import verdict
from hushwave.attacks.controls import OneTimePad, Unkeyed, WithNonce
from hushwave.errors import HushwaveError, UsageError


def quick(modem, **settings):
    return hushwave.audit(modem, effort="low", **settings)


@pytest.fixture(scope="module")
def veil():
    return quick("veil-4")


def test_veil_is_proved_and_looks_like_noise_but_cannot_reuse_a_key(veil):
    assert veil.verdicts == {"fresh_key": "proved", "reused_key": "leaks", "waveform": "no leak found"}
    assert all(control.passed for judgement in veil.judgements.values() for control in judgement.controls)


def test_eve_sees_the_picture_only_under_a_reused_key(veil):
    pictures = veil.pictures
    assert np.array_equal(pictures.bob, pictures.sent)
    assert np.array_equal(pictures.eve_reused_key, pictures.sent)
    assert abs(np.corrcoef(pictures.eve_fresh_key.ravel(), pictures.sent.ravel())[0, 1]) < 0.1


def test_known_plaintext_undoes_a_reused_rotation_once_there_are_more_blocks_than_unknowns(veil):
    curve = veil.judgements["reused_key"].attack("known plaintext").curve
    rates = {point.trained_on: point.error_rate for point in curve}
    assert rates[1] > 0.45
    assert rates[10_000] < 0.02


def test_an_audit_shows_itself_briefly(veil):
    assert repr(veil) == "<Audit: veil-4; fresh_key: proved; reused_key: leaks; waveform: no leak found>"
    assert veil.proof.statement in veil._repr_html_()
    rows = [row for row in veil.rows() if row["question"] == "waveform"]
    panel = veil.plot(width=3.5).axes[2]
    assert [label.get_text() for label in panel.get_yticklabels()] == [row["attack"] for row in rows]
    assert [line.get_xdata()[0] for line in panel.lines[2::2]] == [row["error_rate"] for row in rows]


def test_mists_waveform_is_proved_and_a_leak_overrules_a_proof(monkeypatch):
    mist = quick("mist-4", only="waveform")
    assert mist.verdicts == {"waveform": "proved"}
    monkeypatch.setattr("hushwave.attacks.audit.prove_waveform", lambda modem: mist.waveform_proof)
    assert quick(Planted(block_bits=8), only="waveform").verdicts == {"waveform": "leaks"}


def test_a_verdict_is_the_same_when_asked_for_alone(veil):
    assert quick("veil-4", only="Waveform ").judgements == {"waveform": veil.judgements["waveform"]}
    assert quick("veil-4", only="waveform", seed=1).judgements["waveform"] != veil.judgements["waveform"]


def test_one_known_block_breaks_a_reused_pad_and_qam_is_no_noise():
    audit = quick("qam-2", only=["reused_key", "waveform"])
    assert set(audit.verdicts.values()) == {"leaks"}
    first = audit.judgements["reused_key"].attack("known plaintext").curve[0]
    assert (first.trained_on, first.error_rate) == (1, 0)


def test_veil_without_its_gain_is_seen_by_its_energy():
    def flatten(x, bits, keys):
        x /= np.sqrt(np.mean(np.abs(x) ** 2, axis=1, keepdims=True))

    modem = MarkedVeil(flatten)
    modem.demodulate = lambda y, keys, noise_var: np.zeros((len(y), modem.block_bits))
    assert quick(modem, only="waveform").judgements["waveform"].attack("block energy").found_leak


def test_a_random_modem_with_a_nonce_survives_a_reused_key(rng):
    assert quick(WithNonce(rng), only="reused_key").verdicts == {"reused_key": "no leak found"}


def test_a_modem_with_no_key_is_read_outright(rng):
    class Keyless(Unkeyed):
        key_bytes = 0

    audit = quick(Keyless(rng))
    assert set(audit.verdicts.values()) == {"leaks"}
    assert audit.eve_error_by_bit == (0,) * 24


def test_no_object_can_claim_a_proof(rng):
    class Boastful(OneTimePad):
        gate = hushwave.load("qam-2").gate
        proved = True

    assert quick(Boastful(rng), only="fresh_key").verdicts == {"fresh_key": "no leak found"}


@pytest.mark.parametrize(("sign", "words"), [(0, "cannot decode"), (-1, "positive for a 1")])
def test_a_bob_who_cannot_decode_makes_it_inconclusive(rng, sign, words):
    class Deaf(OneTimePad):
        def demodulate(self, y, keys, noise_var):
            return sign * super().demodulate(y, keys, noise_var)

    judgement = quick(Deaf(rng), only="waveform").judgements["waveform"]
    assert judgement.verdict == "inconclusive"
    assert words in judgement.reason


def test_bob_has_an_snr_of_his_own(rng):
    audit = quick(OneTimePad(rng), only="waveform", bob_snr_db=4)
    assert audit.bob_error_rate == pytest.approx(0.5 * math.erfc((10**0.4 / 2) ** 0.5), rel=0.1)
    assert audit.judgements["waveform"].attack("repeated values").error_rate < 0.01


def test_an_eve_who_hears_nothing_is_no_evidence():
    modem = Planted(key_bits(0, lambda k: 0), block_bits=8)
    judgement = quick(modem, only="fresh_key", eve_snr_db=-80).judgements["fresh_key"]
    assert judgement.verdict == "inconclusive"
    assert "missed an unkeyed modem" in judgement.reason


def test_attacks_that_accuse_the_sound_control_are_not_believed(rng, monkeypatch):
    class Unsound(Unkeyed):
        name = "a sound modem"

    question = replace(verdict.QUESTIONS["waveform"], sound_control=Unsound)
    monkeypatch.setitem(verdict.QUESTIONS, "waveform", question)
    judgement = quick(Unkeyed(rng), only="waveform").judgements["waveform"]
    assert (judgement.verdict, judgement.reason[-22:]) == ("inconclusive", "accused a sound modem.")


def test_an_snr_is_refused_for_a_modem_of_another_power():
    with pytest.raises(HushwaveError, match=r"mean power 1, not 0\.01"):
        quick(Planted(turn=lambda k: 0.1), eve_snr_db=10)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"effort": "lo"}, "did you mean 'low'"),
        ({"only": "fresh"}, "did you mean 'fresh_key'"),
        ({"only": []}, "at least one"),
        ({"device": "meta"}, "cannot use the device"),
        ({"only": 3}, "only must be"),
        ({"eve_snr_db": "10"}, "eve_snr_db must be a number"),
        ({"progress": True}, "progress must be a function"),
        ({"seed": -1}, "seed"),
        ({"eve_snr_db": math.nan}, "SNR"),
        ({"channel": "clear", "eve_snr_db": 3}, "no noise"),
    ],
)
def test_wrong_settings_are_named(settings, words):
    with pytest.raises(UsageError, match=words):
        hushwave.audit("qam-2", **settings)


def test_progress_rises_to_one():
    fractions = []
    quick(Planted(block_bits=8), progress=lambda fraction, text: fractions.append(round(fraction, 9)))
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


def test_a_huge_block_is_refused():
    with pytest.raises(UsageError, match="block_bits up to 16,384"):
        hushwave.audit(Planted(block_bits=10**9))


class HashedPad:
    """BPSK under a pad that is a hash of the key, so one wrong key bit changes half of it."""

    block_bits, block_symbols, key_bytes = 32, 32, 4

    def modulate(self, bits, keys):
        return 2.0 * (bits ^ self.compute_pad(keys)) - 1 + 0j

    def demodulate(self, y, keys, noise_var):
        return y.real * (1 - 2.0 * self.compute_pad(keys))

    def compute_pad(self, keys):
        digests = b"".join(hashlib.blake2s(key.tobytes(), digest_size=4).digest() for key in keys)
        return np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(len(keys), 32)


def test_one_wrong_key_bit_gets_a_note_only_if_bob_still_reads_the_message(veil):
    notes = quick(HashedPad(), only="reused_key").judgements["reused_key"].notes
    assert not any("one key bit wrong" in note for note in notes)
    assert "one key bit wrong" in veil.judgements["reused_key"].notes[0]


def test_the_interval_of_the_worst_bit_of_a_proved_modem_contains_one_half(veil):
    low, high = veil.judgements["fresh_key"].attack("worst bit position").interval
    assert low < 0.5 < high


def test_the_reported_snr_is_limited_by_the_noise_floor_of_the_channel():
    def add_noise(x, rng):
        return x + 0.05**0.5 * (rng.normal(size=x.shape) + 1j * rng.normal(size=x.shape))

    result = hushwave.audit("qam-2", channel=add_noise, eve_snr_db=40, effort="low", only="waveform")
    assert result.eve_snr_db == pytest.approx(10, abs=0.2)
