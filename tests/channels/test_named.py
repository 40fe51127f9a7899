from pathlib import Path

import numpy as np
import pytest
import torch

from hushwave.channels import named
from hushwave.channels.channel import complex_normal
from hushwave.channels.mimo import Mimo
from hushwave.channels.named import CHANNEL_NAMES, as_channel
from hushwave.errors import UsageError


def test_settings_are_read_as_people_type_them():
    typed = " MIMO: Antennas = 16, users=4,precoder=MR, csi-error=0.1,"
    assert as_channel(typed) == Mimo(antennas=16, users=4, precoder="mr", csi_error=0.1)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("mimmo:users=2", "did you mean 'mimo'"),
        ("mimo:antenas=4", "did you mean 'antennas'"),
        ("mimo:antennas=257", "antennas: .* 256"),
        ("mimo:antennas=2,users=3", "3 users need as many antennas"),
        ("mimo:antennas=2,users=2,artificial_noise=0.5", "more antennas than users"),
        ("mimo:64", "SETTING=VALUE"),
        ("mimo:users=1,users=2", "twice"),
        ("mimo:csi_error=nan", "csi_error"),
        ("ofdm:taps=18", "taps"),
        ("awgn:taps=2", "no settings"),
        ("amplifier:backoff=3", "did you mean 'backoff_db'"),
        ("measured", "file"),
        ("missing.npy", "there is no file missing.npy"),
        ("Missing.safetensors", "there is no channel file Missing.safetensors"),
        ("mine.py", "name the channel in it"),
    ],
)
def test_a_fault_is_named(typed, message):
    with pytest.raises(UsageError, match=message):
        as_channel(typed)


@pytest.mark.parametrize("name", [name for name in CHANNEL_NAMES if name != "measured"])
@pytest.mark.parametrize("listener", ["bob", "eve"])
def test_every_channel_treats_arrays_and_tensors_alike(rng, name, listener):
    x, step = complex_normal(rng, (5, 8)), complex_normal(rng, (5, 8), 1e-4)
    drawn = as_channel(name).draw(x.shape, 10, rng, listener)
    tensor = torch.tensor(x, requires_grad=True)
    received = drawn.apply(tensor)
    received.real.sum().backward()
    assert drawn.apply(x).dtype == np.complex64
    assert np.allclose(received.detach().numpy(), drawn.apply(x), atol=1e-5)
    difference = (drawn.apply(x + step) - drawn.apply(x - step)).real.sum() / 2
    assert np.vdot(tensor.grad.numpy(), step).real == pytest.approx(difference, abs=1e-4)
    quiet = as_channel(name).draw(x.shape, np.inf, rng, listener)
    assert np.abs(quiet.apply(0 * x)).max() < 1e-6


@pytest.mark.parametrize("attribute", ["Doubler", "make", "instance", "double"])
def test_a_channel_in_a_file_may_be_a_class_a_maker_an_object_or_a_function(tmp_path, rng, attribute):
    (tmp_path / "My_Bench.py").write_text(
        "import numpy as np\n"
        "from hushwave.channels.channel import Equalised\n"
        "class Doubler:\n"
        "    def draw(self, shape, snr_db, rng, listener='bob'):\n"
        "        return Equalised(np.zeros(shape, 'c8'), 0.0, np.full(shape, 2, 'c8'))\n"
        "def make(): return Doubler()\n"
        "def double(x, snr_db): return 2 * x\n"
        "instance = Doubler()\n"
    )
    x = complex_normal(rng, (3, 4))
    drawn = as_channel(f"{tmp_path / 'My_Bench.py'}:{attribute}").draw(x.shape, np.inf, rng)
    assert np.array_equal(drawn.apply(x), 2 * x)


def test_a_file_name_keeps_its_letter_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("CSI.npy", [[1, 2j]])
    for typed in ("CSI.npy", Path("CSI.npy"), "Measured: File = CSI.npy, Known=False"):
        assert as_channel(typed).gains.shape == (1, 2)


def test_the_reserved_names_are_those_of_the_built_in_channels():
    assert (*named._PLAIN, *named._WITH_SETTINGS) == named.CHANNEL_NAMES
