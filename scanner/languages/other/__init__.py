"""Source in a language that has no grammar here."""
