"""Fitting by expectations in place of draws: CVB0 and mean-field variational Bayes."""
