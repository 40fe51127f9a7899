from hushwave.attacks.controls import WithNonce
from hushwave.attacks.information import meter
from hushwave.channels.flat import Awgn


def test_the_lower_bound_for_a_sound_cipher_is_zero(rng, monkeypatch):
    monkeypatch.setattr(meter, "_VALUES_SCORED", 1 << 12)
    information = meter.InformationMeter(WithNonce(rng), Awgn(), seed=0, is_proved=False)
    assert not information.is_exact
    assert [information.eve(snr_db).bits for snr_db in (-10, 0, 10, 20)] == [0] * 4
