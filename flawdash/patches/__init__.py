"""Patches that a model writes for a finding, and that a rescan checks."""
