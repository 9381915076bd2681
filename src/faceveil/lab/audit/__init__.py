"""Attacks on template protection, run on local data. `run.audit` is the entry."""
