"""Every address of the dashboard."""

from django.urls import URLPattern, URLResolver, include, path

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("flawdash.queue.urls")),
    path("", include("flawdash.corpora.urls")),
    path("", include("flawdash.scans.urls")),
    path("", include("flawdash.judges.urls")),
    path("", include("flawdash.findings.urls")),
    path("", include("flawdash.tickets.urls")),
    path("", include("flawdash.patches.urls")),
    path("", include("flawdash.trials.urls")),
    path("", include("flawdash.api.urls")),
    path("", include("flawdash.compare.urls")),
    path("", include("flawdash.overview.urls")),
    path("", include("flawdash.accounts.urls")),
    path("", include("flawdash.accounts.sign_in_urls")),
]
