"""Sources, sinks, sanitisers and guards, as TOML: one file per library, and the user's own."""
