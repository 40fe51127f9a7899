"""Training a user's networks, in one game or in a population search, to a model of ONNX graphs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from hushwave.errors import HushwaveError, UsageError
from hushwave.schemes.neural.channel_state import wanted_state
from hushwave.schemes.neural.modem import signs
from hushwave.schemes.onnx import conversion
from hushwave.schemes.onnx.isolation import BATCH_BLOCKS
from hushwave.schemes.onnx.modem import Ports, to_file
from hushwave.schemes.onnx.networks import network_modules
from hushwave.training.config import GameSettings, SearchSettings
from hushwave.training.data import DataSet, Draws, seeded_torch
from hushwave.training.engine.schedule import play
from hushwave.training.game import Game, Players, recover_message
from hushwave.training.history import History
from hushwave.training.objective import transmitted
from hushwave.training.own.loading import OwnNetworks, guarded
from hushwave.training.own.members import population_of, take_member
from hushwave.training.population import search_until, validate
from hushwave.training.recipes.single import listening, unit_power_scale
from hushwave.training.run import RecipeResult, Run

_CALIBRATION_BATCHES = 256


def own_recipe(
    networks: OwnNetworks, settings: GameSettings, seed: int, storable: bool
) -> tuple[Callable[[Any, Run], RecipeResult], int]:
    """The recipe that trains these networks, and how many symbols their Alice sends for a block.

    ``storable`` asks for a model file, and refuses networks that cannot go in one before they train.
    """
    message, key = torch.ones(2, settings.block_bits), torch.ones(2, settings.key_length)
    with seeded_torch(Draws.TORCH.torch_seed(seed)), torch.no_grad():
        cipher = guarded(networks.first).alice.cpu().eval()(message, key)
    symbols = transmitted(cipher, 2, settings.power)[0].shape[-1]
    return partial(_train, networks, symbols, storable), symbols


def _train(
    networks: OwnNetworks, symbols: int, storable: bool, settings: GameSettings, run: Run
) -> RecipeResult:
    players = networks.first
    _rehearse(players, settings, run, Draws.WEIGHTS.torch_seed(run.seed))
    ports = Ports(
        block_bits=settings.block_bits,
        block_symbols=symbols,
        key_bytes=-(-settings.key_length // 8),
        takes_gain="gain" in wanted_state(players.bob),
    )

    def modules(scale: float) -> dict[str, nn.Module]:
        return network_modules(players.alice, players.bob, settings.key_length, scale)

    _check_block_independence(ports, players, settings, run.seed)
    untrained = _trial_graphs(ports, modules(1.0), run) if storable else None
    if isinstance(settings, SearchSettings):
        history, population, failure = _search(networks, settings, run)
    else:
        failure, population = None, []
        history = History.from_records(play(Game(guarded(players), settings, run)))
    _all(players).cpu().eval()
    scale = _calibrated_scale(guarded(players).alice, settings, run.seed)
    model = to_file(ports, conversion.to_graphs(ports, modules(scale), untrained)) if storable else None
    eve = listening(guarded(players).eve, scale) if players.challenge is recover_message else None
    return RecipeResult(
        conversion.in_pytorch(ports, modules(scale)), model, history, failure, eve, population
    )


def _check_block_independence(ports: Ports, players: Players, settings: GameSettings, seed: int) -> None:
    networks = guarded(players)
    modules = network_modules(networks.alice, networks.bob, settings.key_length, scale=1.0)
    with seeded_torch(Draws.TORCH.torch_seed(seed)):
        dependent_graphs = conversion.in_pytorch(ports, modules).reference_batches
    if dependent_graphs:
        name = "Alice" if "modulator" in dependent_graphs else "Bob"
        raise UsageError(
            f"{name}'s output for a block depends on the rest of the batch, so a single block would differ",
            hint="compute each block from its own row, or normalise with nn.BatchNorm1d, whose statistics "
            "are fixed after training; Hushwave scales Alice's mean power to 1 itself",
        )


def _trial_graphs(ports: Ports, modules: dict[str, nn.Module], run: Run) -> dict[str, bytes]:
    run.progress(0, "checking that the networks can be saved")
    try:
        return conversion.to_graphs(ports, modules)
    except HushwaveError as error:
        hint = error.hint or "change the networks, or train with storable=False from Python"
        raise UsageError(f"your networks could not be saved: {error}", hint) from error


def _rehearse(players: Players, settings: GameSettings, run: Run, seed: int) -> None:
    """Run each network once, which also gives any lazy layer its weights."""
    with seeded_torch(seed), torch.no_grad():
        game = Game(guarded(players), settings.model_copy(update={"train_blocks": 0}), run)
        game.networks.eval()
        symbols, objective = game.deal(blocks=2)
        objective([symbols, symbols])
    _all(players).cpu()


def _search(
    networks: OwnNetworks, settings: SearchSettings, run: Run
) -> tuple[History, list[History], str | None]:
    populations: list[Players] = []

    def new_players(generator: torch.Generator) -> Players:
        starts = []
        for seed in torch.randint(1 << 62, (settings.population,), generator=generator).tolist():
            starts.append(start := networks.another(seed))
            if any(map(nn.parameter.is_lazy, _all(start).parameters())):
                _rehearse(start, settings, run, seed)
        populations[:] = [population_of(starts)]
        return guarded(populations[0])

    def hidden_from_eve(game: Game) -> np.ndarray:
        eve_ber = validate(game, run.channel, "eve")
        return np.minimum(eve_ber, 1 - eve_ber) >= settings.min_eve_ber

    found = search_until(hidden_from_eve, new_players, settings, run)
    take_member(populations[0], found.member, into=networks.first)
    if found.failure:
        starts, limits = settings.attempts * settings.population, "max_bob_ber and min_eve_ber"
        found = replace(found, failure=f"none of {starts} starts kept within both {limits}")
    return found.history, found.population, found.failure


@torch.no_grad()
def _calibrated_scale(alice: nn.Module, settings: GameSettings, seed: int) -> float:
    rng, shape = Draws.POWER.rng(seed), (BATCH_BLOCKS, settings.block_bits)
    batches = (DataSet.draw(rng, rng, shape, settings.key_length).take() for _ in range(_CALIBRATION_BATCHES))
    return unit_power_scale(np.concatenate([alice(*map(signs, batch)).numpy() for batch in batches]))


def _all(players: Players) -> nn.Module:
    return nn.ModuleList([players.alice, players.bob, players.eve])
