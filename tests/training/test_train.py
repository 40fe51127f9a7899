from types import SimpleNamespace

import numpy as np
import pytest
import torch

import hushwave
from hushwave.channels.flat import Awgn
from hushwave.training.losses import named_loss
from hushwave.training.request import preset_settings

TINY = {"block_bits": 8, "epochs": 12, "batch": 32, "train_blocks": 400, "max_bob_ber": 1}
TINY_SEARCH = {"population": 2, "attempts": 3, "epochs": 6, "batch": 4}


def interrupt_at(call):
    calls = iter(range(1, call))

    def progress(fraction, text):
        if next(calls, None) is None:
            raise KeyboardInterrupt

    return progress


def test_the_paper_presets_hold_the_published_schedules():
    for channel, epochs, levels in [("clear", 4000, 0), ("awgn", 7000, 13), ("rayleigh", 8000, 13)]:
        settings = preset_settings("paper", {"channel": channel})
        assert (settings.epochs, settings.levels, settings.batch) == (epochs, levels, 8000)
        assert (settings.train_blocks, settings.key_ratio, settings.learning_rate) == (20_000, 0.005, 0.001)


def test_the_papers_loss_is_least_when_bob_is_right_and_eve_answers_one_half():
    loss, bits = named_loss("paper", 1.0), torch.tensor([[1.0, -1.0]])
    right, unsure = loss.distance(50 * bits, bits), loss.distance(0 * bits, bits)
    assert loss.combine(right, unsure) == pytest.approx(0, abs=1e-6)
    assert loss.combine(unsure, right) == pytest.approx(0.5 + 0.25)


def test_the_same_seed_gives_the_same_file_and_another_does_not():
    first, again, other = (hushwave.train("paper", seed=seed, config=TINY).model for seed in (1, 1, 2))
    assert first.to_bytes() == again.to_bytes()
    assert first.fingerprint != other.fingerprint


@pytest.mark.parametrize(("preset", "config", "call"), [("paper", TINY, 5), ("paper-tuned", TINY_SEARCH, 9)])
def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, preset, config, call):
    every_step, resumed_steps = [], []
    whole = hushwave.train(preset, config=config, progress=lambda *step: every_step.append(step))
    with pytest.raises(KeyboardInterrupt):
        hushwave.train(preset, config=config, checkpoint=tmp_path / "state", progress=interrupt_at(call))

    resumed = hushwave.train(
        preset,
        config=config,
        checkpoint=tmp_path / "state",
        progress=lambda *step: resumed_steps.append(step),
    )

    assert resumed_steps == every_step[call:]
    assert resumed.model.to_bytes() == whole.model.to_bytes()


def test_a_checkpoint_of_another_run_is_refused(tmp_path):
    hushwave.train("paper", config=TINY, checkpoint=tmp_path / "state")
    with pytest.raises(hushwave.UsageError, match="seed = 0, not 1"):
        hushwave.train("paper", config=TINY, seed=1, checkpoint=tmp_path / "state")


def test_a_bob_who_does_not_decode_is_a_failure_and_is_not_saved(tmp_path):
    trained = hushwave.train("paper", config=TINY | {"max_bob_ber": 0.05})
    assert trained.bob_ber == pytest.approx(0.5, abs=0.05)
    with pytest.raises(hushwave.HushwaveError, match="Bob does not decode"):
        trained.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"preset": "papr"}, "did you mean 'paper'"),
        ({"preset": "qam-4"}, "nothing to train"),
        ({"config": {"epoch": 5}}, "unknown setting 'epoch'; did you mean 'epochs'"),
        ({"config": {"levels": 1}}, "levels must be 2 or more"),
        ({"config": {"block_bits": 7}}, "block_bits: input should be a multiple of 2"),
        ({"config": {"learning_rate": np.nan}}, "learning_rate"),
        ({"config": {"batch": 10**9}}, "at most 50,000,000"),
        ({"channel": "raleigh"}, "did you mean 'rayleigh'"),
        ({"device": "abacus"}, "cannot use the device"),
        ({"seed": -1}, "seed"),
    ],
)
def test_wrong_requests_are_named(arguments, cause):
    with pytest.raises(hushwave.UsageError, match=cause):
        hushwave.train(**arguments)


@pytest.mark.parametrize(
    ("preset", "settings", "change", "refusal"),
    [
        ("paper", TINY | {"cooldown": 0.5}, {"epochs": 20}, "epochs = 12, not 20"),
        ("paper-tuned", TINY_SEARCH, {"attempts": 2}, "past attempts = 2"),
    ],
)
def test_no_resumed_run_ends_where_its_command_would_not(tmp_path, preset, settings, change, refusal):
    hushwave.train(preset, config=settings, checkpoint=tmp_path / "state")
    with pytest.raises(hushwave.UsageError, match=refusal):
        hushwave.train(preset, config=settings | change, checkpoint=tmp_path / "state")


def test_numpy_s_numbers_are_settings_like_any_other():
    changes = {
        "levels": np.int64(5),
        "betas": np.array([0.5, 0.75]),
        "snr_db": np.float32(8),
        "eve_snr_db": None,
    }
    plain = {"levels": 5, "betas": [0.5, 0.75], "snr_db": 8.0, "eve_snr_db": None}
    first, second = (
        hushwave.train("paper", seed=np.uint8(1), config=TINY | c).model for c in (changes, plain)
    )
    assert first.to_bytes() == second.to_bytes()


@pytest.mark.parametrize("preset", ["paper", "abadi", "cryptonet"])
def test_the_key_may_be_shorter_than_the_block(preset, tmp_path):
    hushwave.train(preset, config=TINY | {"block_bits": 12, "key_bits": 3, "epochs": 1}).save(tmp_path / "m")
    assert hushwave.load(tmp_path / "m").key_bytes == 1


class Turning:
    """White noise after a turn of the phase. ``change`` is what it does to its input."""

    def __init__(self, change=lambda x: x):
        self.change = change

    def draw(self, shape, snr_db, rng, listener="bob"):
        drawn = Awgn().draw(shape, snr_db, rng)
        return SimpleNamespace(noise_var=drawn.noise_var, apply=lambda x: drawn.apply(1j * self.change(x)))


def detached(x):
    return x if isinstance(x, np.ndarray) else x.detach()


def test_a_channel_that_detaches_its_input_is_noticed_before_training():
    with pytest.raises(hushwave.UsageError, match="the channel detaches its input"):
        hushwave.train("paper", channel=Turning(detached), config={"gradient": "backprop"})
    with pytest.warns(hushwave.HushwaveWarning, match="gradient of zero, so it is used as a black box"):
        trained = hushwave.train("paper", channel=Turning(lambda x: detached(x) + 0 * x), config=TINY)
    assert trained.settings["gradient"] == "policy"


def test_a_channel_that_takes_only_tensors_fails_before_training():
    with pytest.raises(hushwave.HushwaveError, match="apply raised"):
        hushwave.train("paper", channel=Turning(torch.tanh), progress=lambda *_: pytest.fail("it began"))


def test_the_game_is_learned_through_a_channel_of_plain_numpy():
    config = {"epochs": 300, "learning_rate": 0.02, "eve_weight": 0, "snr_db": 15}
    trained = hushwave.train("wiretap", channel=Turning(np.asarray), config=config)
    assert (trained.settings["gradient"], trained.succeeded) == ("policy", True)


def test_a_channel_is_never_handed_a_population_as_if_it_were_blocks():
    def swap(axis):
        return Turning(lambda x: x[:, ::-1] if isinstance(x, np.ndarray) else x.flip(axis))

    config = TINY_SEARCH | {"attempts": 1}
    second, last = (hushwave.train("paper-tuned", channel=swap(axis), config=config) for axis in (1, -1))
    assert second.history.bob_loss == pytest.approx(last.history.bob_loss, rel=1e-4)


def test_a_checkpoint_is_not_trusted_with_a_channel_of_the_user_s(tmp_path):
    state, other = tmp_path / "state", Turning(lambda x: -x)
    hushwave.train("paper", channel=Turning(), config=TINY, checkpoint=state)
    before = state.read_bytes()
    with pytest.warns(hushwave.HushwaveWarning, match="starting again, since your channel may have changed"):
        again = hushwave.train("paper", channel=other, config=TINY, checkpoint=state)
    assert again.model.to_bytes() == hushwave.train("paper", channel=other, config=TINY).model.to_bytes()
    assert (tmp_path / "state.earlier").read_bytes() == before


def test_a_checkpoint_knows_a_channel_s_file_by_its_content(tmp_path):
    arguments = {"channel": tmp_path / "Gains.npy", "config": TINY, "checkpoint": tmp_path / "state"}
    np.save(tmp_path / "Gains.npy", np.full((9, 4), 1j))
    hushwave.train("paper", **arguments)
    np.save(tmp_path / "Gains.npy", np.arange(1, 37).reshape(9, 4) * 1j)
    with pytest.raises(hushwave.UsageError, match="the hash of"):
        hushwave.train("paper", **arguments)


def test_a_batch_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=3 << 30))
    with pytest.raises(hushwave.UsageError, match=r"500,000 blocks needs about \d+.\d GB"):
        hushwave.train("paper", config={"batch": 500_000, "train_blocks": 0, "key_ratio": 1})


def test_a_result_shows_itself_briefly():
    trained = hushwave.train("paper", config=TINY)
    assert repr(trained).startswith("<Trained: paper, seed 0, succeeded; Bob's BER 0.")
    assert [row["bob_ber"] for row in trained.rows()] == trained.history.bob_ber
    assert "<th>eve_loss</th>" in trained._repr_html_()
    assert list(trained.plot().axes[0].lines[0].get_ydata()) == trained.history.bob_ber


def test_a_setting_without_an_effect_is_named():
    with pytest.warns(hushwave.HushwaveWarning, match="snr_db has no effect on the clear channel"):
        hushwave.train("paper-clear", config=TINY | {"snr_db": 3})


def test_a_search_learns_a_model_of_a_black_box_unless_it_has_memory():
    config = TINY_SEARCH | {"attempts": 1, "epochs": 1}
    channels = (lambda x: np.tanh(x.real) + 1j * x.imag, lambda x: x + 0.3 * np.roll(x, 1, axis=-1))
    chosen = [hushwave.train("paper-tuned", channel=c, config=config).settings["gradient"] for c in channels]
    assert chosen == ["model", "policy"]


def test_a_channel_of_little_gain_is_named():
    with pytest.raises(hushwave.HushwaveError, match="the received power is 1e-08"):
        hushwave.train("paper", channel=Turning(lambda x: 1e-4 * x), config=TINY)


@pytest.mark.parametrize(
    ("name", "cause"), [("Veil-4", "the shipped model"), ("mine.py", "Python code"), (3, "path must be")]
)
def test_a_model_is_not_saved_under_a_name_that_would_not_open_it(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained = hushwave.train("wiretap", config={"epochs": 1, "max_bob_ber": 1})
    with pytest.raises(hushwave.UsageError, match=cause):
        trained.save(name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("edited_file", ["cable.py", "cable_gain.py", "gain.txt"])
def test_resume_refuses_a_checkpoint_after_an_edit_to_a_file_of_the_channel(tmp_path, edited_file):
    (tmp_path / "gain.txt").write_text("1")
    (tmp_path / "cable_gain.py").write_text(
        f"import pathlib\ngain = float(pathlib.Path({str(tmp_path / 'gain.txt')!r}).read_text())"
    )
    (tmp_path / "cable.py").write_text("from cable_gain import gain\ndef apply(x): return gain * x")
    arguments = {"channel": f"{tmp_path}/cable.py:apply", "config": TINY, "checkpoint": tmp_path / "state"}
    hushwave.train("paper", **arguments)
    hushwave.train("paper", resume=True, **arguments)
    with (tmp_path / edited_file).open("a") as file:
        file.write(" ")
    with pytest.raises(hushwave.UsageError, match=f"{edited_file} has changed"):
        hushwave.train("paper", resume=True, **arguments)


def test_a_checkpoint_of_other_source_is_refused(tmp_path, monkeypatch):
    hushwave.train("paper", config=TINY, checkpoint=tmp_path / "state")
    monkeypatch.setattr("hushwave.training.checkpoint.compute_code_digest", lambda: "edited", raising=False)
    with pytest.raises(hushwave.UsageError, match="the hash of Hushwave"):
        hushwave.train("paper", config=TINY, checkpoint=tmp_path / "state")


def test_a_result_says_that_eve_reads_the_message():
    config = {"epochs": 30, "learning_rate": 0.05, "eve_weight": 0, "eve_snr_db": 20}
    trained = hushwave.train("wiretap", config=config)
    assert (trained.succeeded, trained.eve_ber < 0.05) == (True, True)
    assert "Eve reads the message" in repr(trained)
    assert "succeeded" not in repr(trained)
