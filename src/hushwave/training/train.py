"""`train`: settle the settings, run the preset's recipe, and test the result on unseen keys."""

import dataclasses
import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from hushwave import __version__
from hushwave.arguments import checked_arguments
from hushwave.arrays import usable_device
from hushwave.channels.channel import Channel
from hushwave.channels.named import ChannelSpec, as_channel
from hushwave.dependencies import record_inputs
from hushwave.errors import HushwaveWarning, UsageError
from hushwave.files import PathLike, job
from hushwave.measure.chain import transmit
from hushwave.modem import checked_seed
from hushwave.progress import Progress, shown
from hushwave.schemes.catalogue import build
from hushwave.training import parts, request
from hushwave.training.checkpoint import open_checkpoint
from hushwave.training.config import CommonSettings, GameSettings, SearchSettings
from hushwave.training.data import DataSet, Draws, seeded_torch
from hushwave.training.engine.memory import reporting_exhaustion
from hushwave.training.gradients.rules import RULES
from hushwave.training.leaks import describe_leak
from hushwave.training.losses import Loss
from hushwave.training.own.loading import Networks, checked_loss, own_networks
from hushwave.training.run import RecipeResult, Run
from hushwave.training.tensor_channel import for_training
from hushwave.training.trained import Trained

__all__ = ["train"]


@job
@checked_arguments
def train(
    preset: str = "paper-tuned",
    *,
    channel: ChannelSpec | None = None,
    seed: int = 0,
    config: Mapping[str, Any] | None = None,
    networks: Networks | None = None,
    loss: Loss | str | None = None,
    storable: bool = True,
    device: str | torch.device | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    progress: Progress | None = None,
) -> Trained:
    """Train a modem. A run that falls short is returned, not raised.

    Args:
        preset: The recipe and its default settings, such as ``"paper"`` or ``"veil-4"``.
        channel: A name, a fitted twin, ``"file.py:attribute"`` or an object. The default is the preset's.
        seed: Of every random draw.
        config: The settings to change, by name.
        networks: In place of the preset's: `Players`, which are trained in place; a function that returns
            them, and gets each setting that it has a parameter for; or ``"file.py:attribute"`` for either.
        loss: In place of the preset's: a `Loss`, a name, or ``"file.py:attribute"``.
        storable: False trains ``networks`` that cannot be written as ONNX graphs, and so cannot be saved.
        device: A PyTorch device. The default is the processor.
        checkpoint: A file that keeps the state, from which a later call goes on.
        resume: Go on from the checkpoint even if the run has code of yours. An edited file is refused.
        progress: Called with the fraction done and a few words. The default is a bar where someone watches.

    Examples:
        >>> trained = train("wiretap", config={"epochs": 2})
        >>> trained.succeeded, trained.modem.block_symbols, len(trained.rows())
        (False, 8, 2)
    """
    preset, seed = preset.strip().lower(), checked_seed(seed)
    given = {"channel": channel, "networks": networks, "loss": loss}
    named = {name: os.fspath(part) for name, part in given.items() if isinstance(part, str | os.PathLike)}
    own_parts = [name for name, part in given.items() if part is not None and name not in named]
    changes = parts.plain(config or {})
    for name in (*named, *own_parts):
        if name in changes and changes.pop(name) != named.get(name):
            warnings.warn(
                f"{name} is given twice, so the setting has no effect", HushwaveWarning, stacklevel=4
            )
    changes |= named
    settings = request.preset_settings(preset, changes, own_networks=networks is not None)
    recorded: dict[str, Any] = settings.model_dump(mode="json") | dict.fromkeys(own_parts, parts.YOUR_OWN)
    request.warn_of_idle_settings(recorded, changes)
    device = usable_device(device or "cpu")
    if resume and checkpoint is None:
        raise UsageError("resume needs a checkpoint to go on from")

    with record_inputs() as inputs:
        chosen_loss = checked_loss(loss if isinstance(loss, Loss) else None, settings)
        recipe, symbols = request.find_preset(preset).recipe, settings.probe_symbols
        if isinstance(settings, GameSettings) and (networks := networks or settings.networks):
            # It imports ONNX, which no other training needs.
            from hushwave.training.own.recipe import own_recipe

            recipe, symbols = own_recipe(
                own_networks(networks, settings, seed, changes), settings, seed, storable
            )
        elif not storable:
            raise UsageError("storable=False is for networks of your own")

        medium = as_channel(channel if channel is not None and "channel" in own_parts else settings.channel)
        is_search = isinstance(settings, SearchSettings)
        on_tensors, gradient = for_training(medium, settings.gradient, symbols, device, is_search)
        recorded["gradient"] = gradient
        identity = {"preset": preset, "seed": seed, **recorded}
        kept = None if checkpoint is None else open_checkpoint(checkpoint, identity, inputs, resume)
        with shown(progress) as report, reporting_exhaustion(), seeded_torch(Draws.TORCH.torch_seed(seed)):
            run = Run(seed, on_tensors, chosen_loss, device, report, kept, gradient, RULES[gradient])
            result = recipe(settings, run)
            if result.snr_db is not None:
                recorded["snr_db"] = result.snr_db
            bob_ber, eve_ber = _test(result, settings, recorded["snr_db"], medium, seed)

    failure, modem, model = result.failure, result.modem, result.model
    if failure is None and bob_ber > settings.max_bob_ber:
        failure = f"Bob does not decode: his BER on unseen keys is {bob_ber:.3f}, over {settings.max_bob_ber}"
    if model is not None:
        provenance = {
            "command": request.command(preset, seed, changes, own_parts),
            "settings": recorded,
            "versions": {"hushwave": __version__, "torch": torch.__version__, "numpy": np.__version__},
            "test": {"bob_ber": bob_ber, "eve_ber": eve_ber},
            "history": dataclasses.asdict(result.history),
        }
        model = dataclasses.replace(model, provenance=model.provenance | provenance)
        modem = modem if failure else build(model)
    curves = result.history, result.population
    leak = describe_leak(eve_ber, result.history, settings)
    return Trained(preset, seed, recorded, failure, bob_ber, eve_ber, *curves, modem, result.eve, model, leak)


def _test(
    result: RecipeResult, settings: CommonSettings, snr_db: float, channel: Channel, seed: int
) -> tuple[float, float | None]:
    modem, rng = result.modem, Draws.TEST_NOISE.rng(seed)
    rngs = Draws.TEST_MESSAGES.rng(seed), Draws.TEST_KEYS.rng(seed)
    game = settings if isinstance(settings, GameSettings) else None
    shape = settings.test_blocks, modem.block_bits
    bits, key_bits = DataSet.draw(*rngs, shape, 8 * modem.key_bytes, game.key_ratio if game else 1).take()
    exchange = transmit(modem, channel, bits, np.packbits(key_bits, axis=1), snr_db, rng)
    bob_ber = float(np.mean((exchange.llr > 0) != bits))
    if game is None or result.eve is None:
        return bob_ber, None
    draw = channel.draw((len(bits), modem.block_symbols), game.snr_at_eve, rng, "eve")
    guesses = result.eve(draw.apply(exchange.x), draw.noise_var, getattr(draw, "gain", None)) > 0
    return bob_ber, float(np.mean(guesses != bits))
