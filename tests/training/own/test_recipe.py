import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import hushwave
from hushwave import HushwaveWarning, UsageError
from hushwave.channels.channel import Equalised, complex_normal
from hushwave.modem import random_bits, random_keys
from hushwave.training.game import Players
from hushwave.training.losses import Loss, cross_entropy, peak_power
from tests.schemes.onnx.exporter import one_registry  # noqa: F401

QUICK = {
    "block_bits": 4,
    "epochs": 150,
    "batch": 64,
    "learning_rate": 0.03,
    "key_ratio": 1,
    "train_blocks": 0,
}
BRIEF = QUICK | {"epochs": 6, "max_bob_ber": 1}
ONLY_BOB = Loss(cross_entropy, lambda bob, eve: bob)
SOURCE = """
import torch
from hushwave.training.game import Players

class Joined(torch.nn.Linear):
    def forward(self, *inputs):  # A private remark.
        return super().forward(torch.cat(inputs, dim=-1))

def make(block_bits, key_bits):
    return Players(Joined(block_bits + key_bits, 6), Joined(6 + key_bits, block_bits), Joined(6, block_bits))
"""


class Net(nn.Sequential):
    def forward(self, *inputs):
        return super().forward(torch.cat(inputs, dim=-1))


def linear(values=4):
    return Players(Net(nn.Linear(8, values)), Net(nn.Linear(values + 4, 4)), Net(nn.Linear(values, 4)))


def train(networks, preset="paper", config=QUICK, **arguments):
    return hushwave.train(preset, networks=networks, config=config, storable=False, **arguments)


def never(fraction, text):
    assert fraction == 0, "training began"


def test_networks_from_a_file_make_a_model_that_runs_without_their_source_or_pytorch(run):
    Path("Mine.py").write_text(SOURCE)
    settings = [
        word for item in (QUICK | {"key_bits": 3}).items() for word in ("--set", "{}={}".format(*item))
    ]
    assert (
        run("train paper --networks Mine.py:make -o m.safetensors --set eve_weight=0", *settings).status == 0
    )
    Path("Mine.py").unlink()
    stored = Path("m.safetensors").read_bytes()
    assert b"--networks Mine.py:make" in stored
    assert not any(private in stored for private in (b"private remark", bytes(Path.cwd()), b"site-packages"))
    script = """
import sys, hushwave, numpy as np
modem = hushwave.load("m.safetensors")
bits, keys = np.random.default_rng(0).integers(2, size=(999, 4)), np.arange(999)[:, None] % 256
x = modem.modulate(bits, keys)
assert x.shape == (999, 3) and abs(np.mean(abs(x) ** 2) - 1) < 0.05
assert ((modem.demodulate(x, keys, 0.01) > 0) == bits).all() and "torch" not in sys.modules
assert (modem.modulate(bits[300:301], keys[300:301]) == x[300]).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


class Informed(nn.Module):
    """Divides the gain out, which he cannot do unless he is told it."""

    def __init__(self):
        super().__init__()
        self.read, self.ratios = nn.Linear(4, 4), []

    def forward(self, received, key, noise_var, gain):
        if self.training:
            self.ratios.append(float(noise_var.mean().detach() / received.detach().square().mean()))
        return self.read(received * gain[:, :1])


class RandomSign:
    def draw(self, shape, snr_db, rng, listener="bob"):
        variance, signs = 10 ** (-snr_db / 10), rng.choice(np.complex64([-1, 1]), (shape[0], 1))
        return Equalised(complex_normal(rng, shape, variance), variance, np.broadcast_to(signs, shape))


def test_bob_may_ask_for_the_noise_and_the_gain_over_a_range_of_snrs():
    players = Players(linear().alice, Informed(), linear().eve)
    config = QUICK | {"snr_range_db": [10, 20]}
    trained = hushwave.train("paper", networks=players, config=config, channel=RandomSign(), loss=ONLY_BOB)
    assert (trained.bob_ber, trained.settings["snr_db"]) == (0, 20)
    snrs_db = 10 * np.log10(1 / np.array(players.bob.ratios[2:]) - 1)
    assert np.percentile(snrs_db, [0, 50, 100]) == pytest.approx([10, 15, 20], abs=1.2)
    assert (
        hushwave.ber(trained.modem, channel=RandomSign(), snr=20, eve=False, max_bits=1e4).bob[0].bits.errors
        == 0
    )


def test_a_penalty_on_the_symbols_lowers_their_peak(rng):
    def peak(penalty):
        modem = train(linear, loss=Loss(cross_entropy, ONLY_BOB.combine, penalty)).modem
        return np.mean(
            np.abs(modem.modulate(random_bits(rng, 2000, 4), random_keys(rng, 2000, 1))).max(1) ** 2
        )

    assert peak(lambda symbols: 0.5 * peak_power(symbols)) < 1.1 < 1.2 < peak(None)


def test_a_search_over_own_networks_finds_a_start_that_hides_the_message():
    def make():
        alice, bob = (Net(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 2)) for _ in range(2))
        return Players(alice.append(nn.Tanh()), bob, Net(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 2)))

    torch.manual_seed(0)
    players, config = make(), {"block_bits": 2, "population": 4, "epochs": 250, "batch": 64, "eve_weight": 3}
    trained = train(players, "paper-tuned", config)
    assert (trained.succeeded, trained.bob_ber, len(trained.population)) == (True, 0, 4)
    # Over the four keys, no value that she sends follows a bit of the message.
    pairs = torch.cartesian_prod(*[torch.tensor([-1.0, 1.0])] * 4)
    assert not (players.alice(pairs).sign().T @ pairs[:, :2]).any()


class Recurrent(nn.GRU):
    def forward(self, received):
        return super().forward(received[..., None].transpose(0, 1))[0][-1]


@pytest.mark.parametrize(
    ("preset", "more"), [("paper", {}), ("paper-tuned", {"population": 2, "attempts": 1})]
)
def test_random_lazy_and_recurrent_layers_resume_to_the_same_weights(tmp_path, preset, more):
    def make():
        alice = Net(nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 4))
        return Players(alice, linear().bob, Recurrent(1, 4))

    def stop(fraction, text):
        if fraction >= 0.5:
            raise KeyboardInterrupt

    steps, config, blocks = [], BRIEF | more, (np.eye(4, dtype=np.uint8), np.zeros((4, 1), np.uint8))
    with pytest.raises(KeyboardInterrupt):
        train(make, preset, config, checkpoint=tmp_path / "state", progress=stop)
    resumed = train(
        make, preset, config, checkpoint=tmp_path / "state", resume=True, progress=lambda *s: steps.append(s)
    )
    assert len(steps) == 3
    np.testing.assert_array_equal(
        *(t.modem.modulate(*blocks) for t in (resumed, train(make, preset, config)))
    )


class Moody(nn.Linear):
    def forward(self, message, key):
        return super().forward(message) if message.abs().sum() > 0 else super().forward(key)


class Noisy(nn.Linear):
    def forward(self, message, key):
        return super().forward(message) + torch.randn_like(message)


class Transformed(nn.Linear):
    def __init__(self, transform):
        super().__init__(8, 4)
        self.transform = transform

    def forward(self, *inputs):
        return self.transform(super().forward(torch.cat(inputs, dim=-1)))


def normalize_batch(x):
    return x / x.square().mean().sqrt()


def add_row_index(x):
    return x + torch.arange(len(x)).sin()[:, None]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            {"networks": Players(Moody(4, 4), linear().bob, linear().eve)},
            r"branches on a tensor's value \(test_recipe.py:\d+: return super",
        ),
        (
            {"networks": Players(Noisy(4, 4), linear().bob, linear().eve)},
            "randn_like .* draws random numbers",
        ),
        ({"networks": Players(Transformed(normalize_batch), linear().bob, linear().eve)}, "Alice.* batch"),
        ({"networks": Players(Transformed(add_row_index), linear().bob, linear().eve)}, "Alice.* batch"),
        (
            {
                "networks": Players(linear().alice, Transformed(normalize_batch), linear().eve),
                "storable": False,
            },
            "Bob.* batch",
        ),
        ({"networks": linear, "config": {}}, r"Alice, given \[2, 96\] and \[2, 96\], raised RuntimeError"),
        ({"networks": linear(values=3)}, "an even number of values"),
        (
            {"networks": Players(linear().alice, linear(6).alice, linear().eve)},
            "Bob must return logits of shape",
        ),
        ({"networks": Players(Net, Net(), Net())}, "alice must be a torch.nn.Module, not the class Net"),
        ({"networks": nn.Linear(1, 1)}, "networks must be Players"),
        ({"networks": "mine.py"}, "networks is written file.py:attribute"),
        ({"networks": linear, "preset": "veil-2"}, "veil-2 cannot take your networks"),
        (
            {"loss": Loss(lambda logits, bits: logits - bits, min)},
            r"distance must give a tensor of shape \[\]",
        ),
    ],
)
def test_a_fault_is_named_before_training(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        hushwave.train(**{"preset": "paper", "config": QUICK, "progress": never} | arguments)


def test_a_setting_that_does_not_reach_the_networks_is_named():
    with pytest.warns(HushwaveWarning, match="levels has no effect"):
        train(linear, config=BRIEF | {"levels": 5})
