from django.urls import path

from flawdash.scans import views

app_name = "scans"
urlpatterns = [
    path("scans/", views.scan_list, name="list"),
    path("scans/new/", views.new, name="new"),
    path("scans/<int:scan_id>/", views.detail, name="detail"),
    path("scans/<int:scan_id>/cancel/", views.cancel, name="cancel"),
    path("scans/<int:scan_id>/resume/", views.resume, name="resume"),
    path("scans/<int:scan_id>/discard/", views.discard, name="discard"),
    path("scans/<int:scan_id>/scope/", views.rescope, name="rescope"),
    path("scans/<int:scan_id>/raw/", views.raw, name="raw"),
    path("scans/<int:scan_id>/skipped/", views.skipped, name="skipped"),
    path("scans/<int:scan_id>/verdicts/", views.verdicts, name="verdicts"),
    path("scans/<int:scan_id>/prompts/<slug:prompt_hash>/", views.prompt, name="prompt"),
]
