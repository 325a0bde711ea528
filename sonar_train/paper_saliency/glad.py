"""GLAD (Whitehill et al., 2009): labellers' abilities and items' difficulties, from votes alone."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

_ROUNDS, _STEPS, _RATE = 6, 4, 0.5
_ABILITY_PRIOR = 0.1
"""How strongly each ability is drawn towards 1."""


class Glad(NamedTuple):
    truth: np.ndarray
    """(items,): the probability that each is positive."""
    ability: np.ndarray
    """(labellers,): 0 is a guess."""
    ease: np.ndarray
    """(items,): the inverse of difficulty."""


def glad(votes: np.ndarray) -> Glad:
    """`votes` is (items, labellers), 0 to 1. A vote is right with odds of exp(ability * ease)."""
    signs = 2 * votes - 1
    ability, log_ease = np.ones(votes.shape[1]), np.zeros(len(votes))
    for _ in range(_ROUNDS):
        truth = expit(np.exp(log_ease) * (signs @ ability))
        right = (1 + (2 * truth[:, None] - 1) * signs) / 2
        # Nearly all items are easy negatives, so the two classes are weighted alike.
        weight = truth / (truth.sum() + 1) + (1 - truth) / ((1 - truth).sum() + 1)
        for _ in range(_STEPS):
            ease = np.exp(log_ease)
            surprise = right - expit(ease[:, None] * ability)
            ability += _RATE * ((weight * ease) @ surprise - _ABILITY_PRIOR * (ability - 1))
            log_ease += _RATE * (ease * (surprise @ ability) - log_ease) / 2
    return Glad(truth, ability, np.exp(log_ease))
