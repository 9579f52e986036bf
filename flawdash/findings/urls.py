from django.urls import path

from flawdash.findings.views import browse, deadlines, export, triage

app_name = "findings"
urlpatterns = [
    path("findings/", browse.findings, name="list"),
    path("findings/<int:finding_id>/", browse.finding, name="detail"),
    path("findings/<int:finding_id>/source/<int:position>/", browse.source, name="source"),
    path("findings/<int:finding_id>/edit/", triage.edit, name="edit"),
    path("findings/<int:finding_id>/comment/", triage.comment, name="comment"),
    path("findings/undo/<uuid:batch>/", triage.undo, name="undo"),
    path("findings/bulk/", triage.bulk, name="bulk"),
    path("findings/export/<slug:format_name>/", export.download, name="export"),
    path("findings/summary/", export.printable_summary, name="summary"),
    path("deadlines/", deadlines.edit, name="deadlines"),
]
