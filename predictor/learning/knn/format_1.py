"""A stored classifier of format 1 is read by translating it into the fields of format 2."""

from collections.abc import Mapping

import numpy as np

from predictor.clinical.archive import Arrays

# Format 1 named each field after its part, and kept single values in the header.
_PARTS = {"distance": "regression", "clinical": "vote", "paper": "vote"}
_FIELDS = {"layout.order": "index.order", "layout.outliers": "outliers"}


def upgraded(header: Mapping[str, object], arrays: Arrays) -> tuple[tuple[str, int], Arrays]:
    """Returns the vote rule's name and version, and the fields under their format 2 names."""
    old = dict(arrays)
    for part, values in header.items():
        if isinstance(values, dict):
            old |= {f"{part}.{name}": np.array(value) for name, value in values.items()}
    fields = {}
    for name, value in old.items():
        part, dot, rest = name.partition(".")
        fields[_FIELDS.get(name, _PARTS.get(part, part) + dot + rest)] = value

    # An indicator stood for one option, and -1 meant a number. None had a least value or was skewed.
    options, scales = fields.pop("coordinates.options"), fields["coordinates.scales"]
    fields["coordinates.numbers"] = options == -1
    fields["coordinates.indicates"] = options[:, None] == np.arange(options.max(initial=0) + 1)
    fields["coordinates.scales"] = np.column_stack([scales, np.tile([-np.inf, 0], (len(scales), 1))])
    fields["coordinates.rising"] = np.zeros(len(options), bool)
    return ("paper" if "paper" in header else "learned_distance", 1), fields
