"""The dashboard as a WSGI application."""

from django.core.handlers.wsgi import WSGIHandler

from flawdash.site.startup import set_up_django

set_up_django()
application = WSGIHandler()
