//! Sizes by section, function and data; who retains what; diffs; budgets.
