"""Where FlawDash keeps its state."""

import os
from pathlib import Path


def home_folder() -> Path:
    if configured := os.environ.get("FLAWDASH_HOME"):
        return Path(configured).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("flawdash", appauthor=False)
