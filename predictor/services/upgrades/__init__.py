"""Deals with what earlier releases stored, wherever a database migration cannot.

Only this package and the migrations know which release stored what. Other code sees only the resulting state.

Release 0.1.0 left:

- coronary versions whose vote could fall as a finding got worse (`Version.obsolete`): see `successors`;
- datasets that were never screened for identifiers (`Dataset.hidden` is None): see `upgraded_datasets`;
- work-ups with branches or several references (`WorkUp.unsettled`): see `unsettled_work_ups`;
- audit events that do not say which patients a list showed: see `possible_views`;
- versions and tests without each patient's score, and reports without some figures, which are None;
- pairs of users whose names differ only in case beyond ASCII, of whom the later has no `User.name_key`.

Release 0.2.0 left:

- coronary versions without the chain (`Version.start` is empty): see `successors`;
- assessments with advice in words only, and no stored decision: see `reassessment`;
- the columns of withdrawn datasets, by name, in assessments: see `earlier_withdrawals`.
"""
