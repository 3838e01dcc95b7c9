"""How well scores tell one person from another. A higher score is a better match."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Array

FARS = np.logspace(-5, 0, 51)
"""The false accept rates at which ROC curves are taken, and averaged."""
REPORTED_FARS = (0.001, 0.01, 0.1)
SPLITS = 10


@dataclass(frozen=True)
class Trials:
    genuine: Array
    """Scores of pairs of one person; -inf for a pair that could not be compared."""
    impostor: Array

    @classmethod
    def of(cls, scores: Array, probes: Array, gallery: Array) -> "Trials":
        """From a (probes, gallery) table, and the person of each row and each column."""
        same = probes[:, None] == gallery
        return cls(scores[same], scores[~same])

    def tar_at(self, fars: Array) -> Array:
        """The best true accept rate within each false accept rate. NaN where there are too few impostors to tell."""
        allowed = np.floor(fars * len(self.impostor) + 1e-6).astype(int)
        if not len(self.genuine):
            return np.full(len(fars), np.nan)
        cuts = np.concatenate([np.sort(self.impostor)[::-1], [-np.inf]])[allowed]
        rejected = np.searchsorted(np.sort(self.genuine), cuts, side="right")
        return np.where(allowed > 0, 1 - rejected / len(self.genuine), np.nan)

    def separation(self) -> float:
        """d′: the gap between the two means, in standard deviations. It still ranks methods that make no errors."""
        genuine, impostor = (scores[np.isfinite(scores)] for scores in (self.genuine, self.impostor))
        if not len(genuine) or not len(impostor):
            return math.nan
        spread = math.sqrt((genuine.var() + impostor.var()) / 2)
        return float(genuine.mean() - impostor.mean()) / spread if spread else math.nan


@dataclass(frozen=True)
class Roc:
    """One split's figures, or the vertical average of several."""

    tars: Array
    """At each of FARS."""
    separation: float

    @classmethod
    def of(cls, trials: Trials) -> "Roc":
        return cls(trials.tar_at(FARS), trials.separation())

    @classmethod
    def averaged(cls, splits: Sequence["Roc"]) -> "Roc":
        return cls(np.mean([one.tars for one in splits], axis=0), float(np.mean([one.separation for one in splits])))

    def figures(self) -> dict[str, float]:
        reported = {f"tar@{far}": float(self.tars[np.abs(FARS - far).argmin()]) for far in REPORTED_FARS}
        return reported | {"d_prime": self.separation}


def ranks(scores: Array, probes: Array, gallery: Array) -> Array:
    """For each probe, its own person's place in the gallery, from 1. A tie counts against it."""
    same = probes[:, None] == gallery
    own = np.where(same, scores, -np.inf).max(axis=1, keepdims=True)
    places: Array = 1 + ((scores >= own) & ~same).sum(axis=1)
    return places


def best_threshold(scores: Array, same: Array) -> float:
    """The threshold that gets the most pairs right, midway between two scores."""
    values = np.unique(scores)
    cuts = np.concatenate([[-np.inf], (values[1:] + values[:-1]) / 2, [np.inf]])
    missed, refused = (np.searchsorted(np.sort(part), cuts, side="right") for part in (scores[same], scores[~same]))
    return float(cuts[np.argmax(refused - missed)])


def fold_accuracies(scores: Array, same: Array, folds: Array) -> Array:
    """Each fold's accuracy, at the threshold that is best on all the other folds."""
    tested = [folds == fold for fold in np.unique(folds)]
    return np.array([np.mean((scores[t] > best_threshold(scores[~t], same[~t])) == same[t]) for t in tested])


def training_halves(people: int, splits: int = SPLITS) -> Array:
    """(splits, people): whether each person is for training. The others are tested. The same every time."""
    rng = np.random.default_rng(0)
    return np.array([rng.permutation(people) < people // 2 for _ in range(splits)])


def aggregate(scores: Array, groups: Array, axis: int, how: str) -> tuple[Array, Array]:
    """The "mean" or "max" over each group of rows or columns, and the index of one member of each group."""
    order = np.argsort(groups, kind="stable")
    _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    ordered = scores.take(order, axis)
    if how == "max":
        return np.maximum.reduceat(ordered, starts, axis), order[starts]
    return np.add.reduceat(ordered, starts, axis) / np.expand_dims(counts, 1 - axis), order[starts]
