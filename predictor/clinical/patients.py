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
        self.findings, self.values = findings, values
        self._columns = dict.fromkeys(KNOWN, np.full(len(values), np.nan)) | {
            finding.name: values[:, at] for at, finding in enumerate(findings) if finding.known
        }

    @classmethod
    def one(cls, findings: Mapping[Finding, Value]) -> Self:
        known = {finding: value for finding, value in findings.items() if finding.known}
        return cls(list(known), np.array([[finding.encode(value) for finding, value in known.items()]]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> Floats:
        return self._columns[name]

    def recorded(self, name: str) -> Bools:
        return ~np.isnan(self[name])

    def normal(self, name: str) -> Bools:
        finding = KNOWN[name]
        return np.equal(self[name], finding.encode(finding.normal))
