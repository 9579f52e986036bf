from django.urls import path

from flawdash.tickets import views

app_name = "tickets"
urlpatterns = [
    path("findings/<int:finding_id>/ticket/", views.state, name="state"),
    path("findings/<int:finding_id>/ticket/file/", views.file, name="file"),
    path("trackers/", views.trackers, name="trackers"),
    path("trackers/<int:corpus_id>/", views.edit, name="edit"),
    path("trackers/<int:corpus_id>/delete/", views.delete, name="delete"),
]
