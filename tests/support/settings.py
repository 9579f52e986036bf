"""The product's settings, cut off from the developer's own data and services."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("FLAWDASH_") and not name.startswith("FLAWDASH_TEST_")]:
    del os.environ[name]
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)
os.environ["FLAWDASH_HOME"] = tempfile.mkdtemp(prefix="flawdash-test-")
atexit.register(shutil.rmtree, os.environ["FLAWDASH_HOME"], ignore_errors=True)
if os.environ.get("FLAWDASH_TEST_DATABASE") == "postgresql":
    # The `django_db_modify_db_settings` fixture starts the server, and fills in its port.
    os.environ["DATABASE_URL"] = "postgresql://flawdash@127.0.0.1/postgres"

from flawdash.site.settings import *  # noqa: E402, F403
from flawdash.site.settings import DATABASES, HOME  # noqa: E402

if not os.environ.pop("DATABASE_URL", None):
    # A file, as in production: threads and the live server then have connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or else each test client would list every static file
