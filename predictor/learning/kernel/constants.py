"""Numbers that compiled code in several files uses.

Numba's cache notices a change in a function's own file, and a site names the cache after this package's
files. So whatever compiled code takes from another file must be in this package.
"""

# No probability, and no end of an interval, comes nearer than this to 0 or 1.
FLOOR = 1e-6
# Standard errors on each side of a 95% interval.
Z_95 = 1.96
