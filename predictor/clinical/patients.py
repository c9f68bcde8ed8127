"""The known findings of any number of patients, by name, for the rules that read them."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from predictor.clinical.cases import Bools, Floats
from predictor.clinical.finding import Finding, Value
from predictor.clinical.known import KNOWN


class Patients:
    """`values` is patient by finding, in codes. A known finding that `findings` lacks is "not recorded".

    Every comparison with NaN is false, so `patients["vessels"] > 0` means "recorded, and above 0".
    """

    def __init__(self, findings: Sequence[Finding], values: Floats) -> None:
        self._positions = {finding.name: at for at, finding in enumerate(findings) if finding.known}
        self._values = values

    @classmethod
    def one(cls, findings: Mapping[Finding, Value]) -> Self:
        known = {finding: value for finding, value in findings.items() if finding.known}
        return cls(list(known), np.array([[finding.encode(value) for finding, value in known.items()]]))

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, name: str) -> Floats:
        position = self._positions.get(KNOWN[name].name)  # a misspelt name must fail, not be unrecorded
        return np.full(len(self), np.nan) if position is None else self._values[:, position]

    def recorded(self, name: str) -> Bools:
        return ~np.isnan(self[name])

    def normal(self, name: str) -> Bools:
        finding = KNOWN[name]
        return np.equal(self[name], finding.encode(finding.normal))
