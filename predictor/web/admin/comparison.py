"""A version beside the live one."""

from dataclasses import dataclass, replace
from functools import cached_property

from predictor.models import Version
from predictor.web.facts import figures
from predictor.web.facts.figures import Cell, Table


@dataclass
class Comparison:
    version: Version

    @cached_property
    def live(self) -> Version | None:
        """None unless another version is live."""
        return None if self.version.is_live else self.version.model.live_version

    @cached_property
    def _columns(self) -> dict[str, Version]:
        live = {f"Live: version {self.live.number}": self.live} if self.live else {}
        return {f"Version {self.version.number}": self.version} | live

    @cached_property
    def _datasets(self) -> list[dict[int, str]]:
        return [
            dict(each.datasets.order_by("pk").values_list("pk", "name")) for each in self._columns.values()
        ]

    @property
    def same_patients(self) -> bool:
        return self._datasets[0] == self._datasets[-1]

    @property
    def measures(self) -> Table:
        table = figures.by_metric("Validation", {name: each.report for name, each in self._columns.items()})
        patients = [
            Cell(f"{each.rows:,}", ", ".join(names.values()))
            for each, names in zip(self._columns.values(), self._datasets, strict=True)
        ]
        return replace(table, rows=[[Cell("Patients"), *patients], *table.rows])

    @property
    def findings(self) -> list[tuple[str, str]]:
        """Each label, with what making this version live does to it on the clinicians' form."""
        own = {finding.name: finding.label for finding in self.version.findings}
        live = {finding.name: finding.label for finding in (self.live or self.version).findings}
        return [
            (label, "Added" if name not in live else "Removed" if name not in own else "")
            for name, label in (own | live).items()
        ]
