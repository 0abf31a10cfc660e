"""The estimators of Capdevila (2019), part II, which work on one document at a time."""
