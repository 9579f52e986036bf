"""Starting Django."""

import os


def set_up_django() -> None:
    """Load the settings and the apps. Bad settings raise `InputError`."""
    # Not a default: the shell of someone who works on a Django project may name that project's settings.
    os.environ["DJANGO_SETTINGS_MODULE"] = "flawdash.site.settings"
    import django

    django.setup()
