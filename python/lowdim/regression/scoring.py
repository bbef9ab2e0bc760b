"""Scores on rows that played no part in fitting a model, or in tuning it."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from .._base.data import Floats, Integers

# Folds share their training rows, so the errors of rows are not independent. Set by simulation.
_WIDENING = 1.2


@dataclass(frozen=True, eq=False)
class Trials:
    """What was predicted in which fold."""

    outcome: Floats
    held: list[Integers]
    """Each fold's rows."""
    scored: range
    """The folds that count toward the scores. The others only tune."""
    window: int | None
    """How many of the folds just before it tune a fold. With None, the errors of all other rows do."""

    def curve(self, predictions: list[Floats], folds: range) -> Floats:
        """Each step's mean squared error."""
        return np.vstack([np.square(predictions[fold] - self.outcome[self.held[fold], None]) for fold in folds]).mean(
            axis=0
        )

    def tuned(self, predictions: list[Floats]) -> list[Floats]:
        """For each scored fold, its predictions at the step that other rows chose."""
        errors = [np.square(part - self.outcome[rows, None]) for part, rows in zip(predictions, self.held, strict=True)]
        if self.window is not None:
            curves = (np.vstack(errors[max(fold - self.window, 0) : fold]).sum(axis=0) for fold in self.scored)
            return [predictions[fold][:, curve.argmin()] for fold, curve in zip(self.scored, curves, strict=True)]
        if all(np.array_equal(rows, self.held[0]) for rows in self.held):
            # A single split has no other rows, and so is tuned on those that it scores.
            return [part[:, np.vstack(errors).sum(axis=0).argmin()] for part in predictions]
        by_row = np.zeros((len(self.outcome), errors[0].shape[1]))
        for part, rows in zip(errors, self.held, strict=True):
            by_row[rows] += part
        total = by_row.sum(axis=0)
        return [predictions[fold][:, (total - by_row[self.held[fold]].sum(axis=0)).argmin()] for fold in self.scored]

    @property
    def rows(self) -> Integers:
        return np.concatenate([self.held[fold] for fold in self.scored])

    def losses(self, tuned: list[Floats]) -> Floats:
        """Each scored row's squared error, averaged over the repeats."""
        places = np.unique(self.rows, return_inverse=True)[1]
        return np.bincount(places, np.square(np.concatenate(tuned) - self.outcome[self.rows])) / np.bincount(places)

    def classification(self, tuned: list[Floats]) -> dict[str, float]:
        """The AUC is of pairs within a fold, since chances from different fits are not on one scale."""
        wins = pairs = 0.0
        for chances, fold in zip(tuned, self.scored, strict=True):
            is_one = self.outcome[self.held[fold]] == 1
            wins += stats.rankdata(chances)[is_one].sum() - is_one.sum() * (is_one.sum() + 1) / 2
            pairs += is_one.sum() * (~is_one).sum()
        accuracy = float(np.mean((np.concatenate(tuned) > 0.5) == self.outcome[self.rows]))
        return {"test_auc": wins / pairs if pairs else 0.5, "test_accuracy": accuracy}


def r2_interval(losses: Floats, baseline: Floats, batches: Integers) -> tuple[float, float, float]:
    """R² with 95% limits, by the delta method on the log of the errors' ratio. Batches count as independent."""
    if not baseline.any():
        return 0.0, 0.0, 0.0
    ratio, count = float(losses.mean() / baseline.mean()), batches.max() + 1
    if ratio == 0 or count < 2:
        return 1 - ratio, -np.inf if ratio else 1.0, 1.0
    parts = np.bincount(batches, losses / losses.sum() - baseline / baseline.sum())
    reach = np.exp(_WIDENING * stats.t.ppf(0.975, count - 1) * np.sqrt(count) * parts.std(ddof=1))
    return 1 - ratio, 1 - ratio * reach, 1 - ratio / reach
