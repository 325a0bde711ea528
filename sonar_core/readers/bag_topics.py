"""Which of a bag's topics hold its pings, odometry, altitude and fixes."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from sonar_core import geodesy
from sonar_core.anchor import Anchor, Anchoring
from sonar_core.config import RecordingConfig
from sonar_core.errors import InputError
from sonar_core.messages.decode import MESSAGE_TYPES, SIDES
from sonar_core.ping import Altitude, Ping
from sonar_core.sidescan.near_end import first_return_m

_NAMES = {
    "sonar_image_port": r"(^|[^a-z])(port|left)([^a-z]|$)",
    "sonar_image_starboard": r"starboard|stbd|right",
    "crs": r"/crs$",
}
"""What a topic's name must have, where its type does not say what it is."""
_NOT_DOWNWARD = r"forward|front|obstacle|upward|(^|[^a-z])(fls|up)([^a-z]|$)"
"""In the name of a range finder that is no altimeter."""
_MIN_TRACKED = 0.7
"""The share of the pings that must show a first return, to test an altimeter by."""
_MIN_AGREEING = 0.7
"""The share of those that the altimeter must agree with."""
_ALTITUDE_SLACK_M = 0.5
_ALTITUDE_SLACK_SHARE = 0.2
"""It agrees within that distance, plus this share of the altitude."""
_MIN_FIX_AGREEMENT = 0.6
"""The share of a topic's fixes that must move as the odometry does."""
_MAX_RESIDUAL_M = 8.0
_MAX_DRIFT_SHARE = 0.05
"""Fixes fit within that distance, plus this share of the odometry's extent."""
_SAME_PLACE_M = 5.0
"""If two topics fit alike and put the vehicle further apart, the user must choose."""
_BETTER_FIT = 3.0
_SAME_FIT_M = 1.0
"""Residuals are alike within that factor, plus this distance."""
_MOORED_M = 20.0
"""A fix that stays the same while the vehicle goes this far is not following it."""


def candidates(types: Mapping[str, str], role: str, recording: RecordingConfig) -> list[str]:
    """The topic that was asked for, or else those that could have this role."""
    known = {topic: MESSAGE_TYPES[name] for topic, name in types.items() if name in MESSAGE_TYPES}
    kinds = {topic: kind for topic, kind in known.items() if role in kind.roles}
    if given := _given(role, recording):
        if found := [topic for topic in kinds if topic.lstrip("/") == given.lstrip("/")]:
            return found
        raise InputError(f"{given} is no topic for {_option(role)}; it has {list(kinds) or 'none'}")
    found = [
        topic
        for topic, kind in kinds.items()
        if kind.is_two_sided or re.search(_NAMES.get(role, ""), topic.lower())
    ]
    if role in ("altitude", "fix"):
        return found
    return [topic for topic in found if topic.endswith(f"/{role}")] or found


def choose_by_name(types: Mapping[str, str], recording: RecordingConfig) -> dict[str, str]:
    """The bag's topic for the pings of each side, the odometry and the CRS."""
    chosen = {}
    for role in (*SIDES, "odom", "crs"):
        found = candidates(types, role, recording)
        if len(found) > 1 and role != "crs":
            raise _doubt(role, found)
        if found:
            chosen[role] = found[0]
    if not chosen.keys() & SIDES.keys():
        kinds = {topic: MESSAGE_TYPES.get(name) for topic, name in types.items()}
        if pings := [t for t, kind in kinds.items() if kind and SIDES.keys() & kind.roles]:
            raise InputError(f"choose --port-topic and --starboard-topic from {', '.join(pings)}")
        raise InputError("has no marine_acoustic_msgs/RawSonarImage or smarc_msgs/Sidescan topic")
    if "odom" not in chosen:
        raise InputError("has no nav_msgs/Odometry topic to place its pings by")
    return chosen


def choose_altitude(
    altitudes: Mapping[str, Sequence[Altitude]], pings: Sequence[Ping]
) -> str | None:
    """The topic that the first return in one side's `pings` bears out. None if none does."""
    tracked_m = first_return_m(pings) if pings else np.full(1, np.nan)
    shows = ~np.isnan(tracked_m)
    errors = {}
    if shows.mean() > _MIN_TRACKED:
        time_s = np.array([ping.time_s for ping in pings])[shows]
        errors = {
            topic: _altitude_error(own, time_s, tracked_m[shows])
            for topic, own in altitudes.items()
            if own
        }
    if agreeing := [topic for topic, error in errors.items() if error < 1]:
        return min(agreeing, key=errors.__getitem__)
    untested = [t for t in altitudes if t not in errors and not re.search(_NOT_DOWNWARD, t.lower())]
    if len(untested) > 1:
        raise _doubt("altitude", untested)
    return untested[0] if untested else None


def choose_fix(anchors: Mapping[str, Anchor], extent_m: float) -> str | None:
    """The topic whose fixes move as the odometry does. `extent_m` is how far that ranges."""
    fits = {topic: fit for topic, anchor in anchors.items() if (fit := anchor.fit())}
    limit_m = _MAX_RESIDUAL_M + _MAX_DRIFT_SHARE * extent_m
    fits = {
        topic: fit
        for topic, fit in fits.items()
        if fit.agreement > _MIN_FIX_AGREEMENT and fit.residual_m < limit_m
    }
    # One fix that never changes may be the vehicle's last before it dived, or a moored ship's.
    moving = {
        t: fit for t, fit in fits.items() if len(anchors[t]) > 1 or anchors[t].held_m < _MOORED_M
    }
    fits = moving or fits
    if not fits:
        return None
    best_m = min(fit.residual_m for fit in fits.values())
    alike_m = _BETTER_FIT * best_m + _SAME_FIT_M
    close = [topic for topic, fit in fits.items() if fit.residual_m <= alike_m]
    if any(_apart_m(fits[a], fits[b]) > _SAME_PLACE_M for a, b in combinations(close, 2)):
        raise _doubt("fix", close)
    return min(close, key=lambda topic: fits[topic].residual_m)


def is_given(role: str, recording: RecordingConfig) -> bool:
    return bool(_given(role, recording))


def _altitude_error(own: Sequence[Altitude], time_s: np.ndarray, tracked_m: np.ndarray) -> float:
    """That most of them stay within, as a share of what is allowed."""
    recorded_m = np.interp(time_s, *np.array(sorted(own)).T)
    allowed_m = _ALTITUDE_SLACK_M + _ALTITUDE_SLACK_SHARE * tracked_m
    return float(np.quantile(np.abs(recorded_m - tracked_m) / allowed_m, _MIN_AGREEING))


def _apart_m(a: Anchoring, b: Anchoring) -> float:
    return math.dist(geodesy.reproject(a.centre, a.crs, b.crs), a.centre)


def _option(role: str) -> str:
    return f"--{role.removeprefix('sonar_image_')}-topic"


def _given(role: str, recording: RecordingConfig) -> str:
    return getattr(recording, f"{role.removeprefix('sonar_image_')}_topic", "")


def _doubt(role: str, topics: Sequence[str]) -> InputError:
    return InputError(f"choose {_option(role)} from {', '.join(topics)}")
