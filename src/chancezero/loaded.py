"""A model made ready to play in this process. Internal."""

from __future__ import annotations

from functools import cached_property
from typing import cast

import numpy as np

from chancezero import _engine
from chancezero.arrays import Evaluator, Flags, MoveEvaluator, States, move_table
from chancezero.calibration import Calibration, cached_fit, fit, needs_calibration
from chancezero.games import engine_game
from chancezero.models import Model
from chancezero.quantiles import Numbers
from chancezero.rules import Variant
from chancezero.spreads import Spread, fit_spread

# States a call, to keep each kind of model busy.
_NATIVE_BATCH = 32
_PYTHON_BATCH = 256
_GPU_BATCH = 1024


def games_to_fill(model: Model, *, gpu: bool = False) -> int:
    """Fewer games at once would leave the model's calls mostly overhead."""
    return _GPU_BATCH if gpu else 1 if model.native else _PYTHON_BATCH


class LoadedModel:
    def __init__(self, game: _engine.Game, model: Model, *, gpu: bool = False) -> None:
        self.game = game
        self.model = model
        self.batch = max(_NATIVE_BATCH, games_to_fill(model, gpu=gpu))
        self.native = model.native and not gpu  # otherwise every call is dear
        self._gpu = gpu

    @cached_property
    def engine(self) -> _engine.Model:
        """Gives the q that searches rank moves by."""
        if self.native:
            return self.model.load(self.game)
        return self.game.python_model(self._evaluator, self.model.traits.survival)

    def warm_up(self) -> None:
        """Loads now what would be loaded on first use."""
        _ = self.engine
        if self.model.traits.quantiles and not self.model.traits.survival:
            _ = self._evaluator

    def calibrate(self) -> None:
        """Measures now what would be measured when values are first shown."""
        _ = self._calibration
        if self.model.traits.quantiles and self.model.traits.survival:
            _ = self._spread

    def to_show(self, states: States, values: Numbers) -> Numbers:
        """[states, actions], and 0 where illegal. Every value of the model's or of a search's
        passes through here on its way to a user."""
        shown = self._calibration.points(self.game, states, values) if self._calibration else values
        return np.where(self.game.legal_moves(states), shown, 0)

    def values(self, states: States) -> Numbers:
        """[states, actions] of the points to come, and NaN where illegal."""
        shown = self.to_show(states, self.engine(states)[0])
        return np.where(self.game.legal_moves(states), shown, np.nan)

    def quantiles(self, states: States, wanted: Flags | None = None) -> Numbers:
        """[states, actions, quantiles] of the points to come. Only if its traits have quantiles."""
        legal = self.game.legal_moves(states)
        rows, actions = np.nonzero(legal if wanted is None else legal & wanted)
        if self.model.traits.survival:
            chances = self.engine(states)[0][rows, actions]
            found = self._spread.quantiles(self.game, states[rows], chances)
            _, rewards, places = self.game.afterstates(states)
            own = move_table(legal.shape, places, rewards)[rows, actions, None]
            found = np.where(found >= 0, np.maximum(found, own), found)
        else:
            evaluator = cast(MoveEvaluator, self._evaluator)
            found, _ = evaluator.move_distributions(states[rows], actions.astype(np.uint8))
        quantiles = np.zeros((*legal.shape, found.shape[1]), found.dtype)
        quantiles[rows, actions] = found
        return quantiles

    @cached_property
    def _calibration(self) -> Calibration | None:
        model = self.model
        if not needs_calibration(self.game, model.traits):
            return None
        if stored := model.training.get("calibration"):
            return Calibration(**stored)
        if self._digest is None:  # a net in training, whose own q is learned from
            return None
        survival = model.traits.survival
        return cached_fit(
            Calibration, self._key, lambda: fit(*self._as_trained(), survival=survival)
        )

    @cached_property
    def _spread(self) -> Spread:
        sizes = self.model.traits.horizon, self.model.traits.quantiles
        return cached_fit(Spread, self._key, lambda: fit_spread(*self._as_trained(), *sizes))

    @cached_property
    def _digest(self) -> str | None:
        return self.model.digest()

    @property
    def _key(self) -> object:
        """Of what is measured on the model's games."""
        return self._digest, self.game.name, self.model.rules

    def _as_trained(self) -> tuple[_engine.Game, _engine.Model]:
        """Under the rules that it was trained with."""
        game = engine_game(Variant(self.game.name, self.model.rules))
        return game, LoadedModel(game, self.model, gpu=self._gpu).engine

    @cached_property
    def _evaluator(self) -> Evaluator:
        return self.model.evaluator(self.game, gpu=self._gpu)
