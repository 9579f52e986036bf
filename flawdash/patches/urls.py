from django.urls import path

from flawdash.patches import views

app_name = "patches"
urlpatterns = [
    path("findings/<int:finding_id>/patch/", views.watch, name="watch"),
    path("findings/<int:finding_id>/patch/ask/", views.ask, name="ask"),
    path("patches/<int:patch_id>/download/", views.download, name="download"),
]
