"""Gives the clinical rules the known findings and test results of any number of patients, as arrays.

Every array has one entry for each patient, in its last dimension. A finding that is not recorded is NaN, and
every comparison with NaN is false. So `patients["vessels"] > 0` means "recorded, and above 0".
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.finding import Finding, Value
from predictor.clinical.investigations import INVESTIGATIONS, LEAST_ST_SHIFT, SIGNS, Kind
from predictor.clinical.known import KNOWN

STABLE, UNSTABLE, KNOWN_DISEASE, NO_SYMPTOMS = range(4)  # the codes of `presentation`
CONTRADICTION = "High-risk ischaemia cannot be recorded beside scans that are all normal."

_ROW = {name: row for row, name in enumerate(KNOWN)}
_SIGN_ROW = {code: row for row, code in enumerate(SIGNS)}
_TESTS = INVESTIGATIONS.values()
_FINDING_OF_SIGN = np.array([_ROW[sign.finding] for sign in SIGNS.values()])
_LOWS, _HIGHS = np.array([[[sign.low], [sign.high]] for sign in SIGNS.values()]).swapaxes(0, 1)
# A product of boolean matrices asks "any of these?", so each of these tables groups the rows of another.
_SIGNS_OF_TEST = np.array([[sign in test.signs for sign in SIGNS.values()] for test in _TESTS])
_FINDINGS_OF_TEST = np.array([[name in test.findings for name in KNOWN] for test in _TESTS])
_NEEDS_OF_TEST = np.array([[name in test.needs for name in KNOWN] for test in _TESTS])
_OF_KIND = {test.kind: np.array([each.kind == test.kind for each in _TESTS]) for test in _TESTS}
_ISCHAEMIC = np.array([sign.ischaemia for sign in SIGNS.values()])


@lru_cache
def _layout(names: tuple[str, ...]) -> tuple[Ints, Ints]:
    """Returns the columns that hold known findings, and each one's position in KNOWN."""
    columns = [at for at, name in enumerate(names) if name]
    return np.array(columns, np.int64), np.array([_ROW[names[at]] for at in columns], np.int64)


class Patients:
    def __init__(self, findings: Sequence[Finding], values: Floats) -> None:
        """Takes `values` as codes, patient by finding.

        A known finding that `findings` lacks is not recorded.
        """
        self._values = values
        self._columns, self._rows = _layout(tuple([each.name if each.known else "" for each in findings]))
        self._codes = np.full((len(KNOWN), len(values)), np.nan)
        self._codes[self._rows] = values.T[self._columns]
        self._apply_steering()

        self._recorded = self._codes == self._codes
        tested = self._codes[_FINDING_OF_SIGN]
        self.signs: Bools = (tested >= _LOWS) & (tested <= _HIGHS)  # in the order of SIGNS
        # These three are in the order of INVESTIGATIONS.
        self.done: Bools = _FINDINGS_OF_TEST @ self._recorded
        self.abnormal: Bools = _SIGNS_OF_TEST @ self.signs
        self.normal: Bools = self.done & ~(self.abnormal | _NEEDS_OF_TEST @ ~self._recorded)

    def _apply_steering(self) -> None:
        """Changes the findings that count as something other than what was recorded."""
        shift = self["st_depression"]
        shift[(shift < 0) & (shift > -LEAST_ST_SHIFT)] = 0
        if np.count_nonzero(uninterpretable := self["ecg_uninterpretable"] == 1):
            shift[uninterpretable & (shift >= 0)] = np.nan
            self["st_slope"][uninterpretable] = np.nan
        if np.count_nonzero(high_risk := self["high_risk_ischaemia"] == 1):
            scanned = _OF_KIND["scan"] @ _FINDINGS_OF_TEST @ ~np.isnan(self._codes)
            self["stress_imaging"][high_risk & ~scanned] = KNOWN["stress_imaging"].encode("abnormal")

    @classmethod
    def one(cls, findings: Mapping[Finding, Value]) -> Self:
        known = {finding: value for finding, value in findings.items() if finding.known}
        return cls(list(known), np.array([[finding.encode(value) for finding, value in known.items()]]))

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, name: str) -> Floats:
        return self._codes[_ROW[name]]

    @cached_property
    def values(self) -> Floats:
        """Returns the given values as the rules count them, patient by finding."""
        counted = self._values.copy()
        counted.T[self._columns] = self._codes[self._rows]
        return counted

    def several(self, names: Iterable[str]) -> Floats:
        """Returns the codes of these findings, finding by patient."""
        return self._codes.take([_ROW[name] for name in names], axis=0)

    def recorded(self, name: str) -> Bools:
        return self._recorded[_ROW[name]]

    def sign(self, code: str) -> Bools:
        return self.signs[_SIGN_ROW[code]]

    def any_done(self, kind: Kind) -> Bools:
        return _OF_KIND[kind] @ self.done

    def any_normal(self, kind: Kind) -> Bools:
        return _OF_KIND[kind] @ self.normal

    def any_abnormal(self, kind: Kind) -> Bools:
        return _OF_KIND[kind] @ self.abnormal

    @cached_property
    def abnormal_test(self) -> Bools:
        return np.logical_or.reduce(self.signs)

    @property
    def ischaemia_on_scan(self) -> Bools:
        return _ISCHAEMIC @ self.signs

    @property
    def stable(self) -> Bools:
        """Marks the patients with stable symptoms. A presentation that is not recorded counts as stable."""
        return ~(self["presentation"] > STABLE)

    @cached_property
    def suspect_ecg(self) -> Bools:
        """Marks the patients whose resting ECG has an ST-T abnormality or an uninterpretable ST segment."""
        st_t_abnormality = self["resting_ecg"] == KNOWN["resting_ecg"].encode("st_t_abnormality")
        return st_t_abnormality | (self["ecg_uninterpretable"] == 1)

    @property
    def contradictory(self) -> Bools:
        """Marks the patients whose findings cannot all be true. CONTRADICTION says why."""
        return (self["high_risk_ischaemia"] == 1) & ~self.any_abnormal("scan")
