"""Help from a model that the analysis then checks: suggested rules, and patches."""
