from django.urls import path

from flawdash.corpora import views

app_name = "corpora"
urlpatterns = [
    path("corpora/", views.corpus_list, name="list"),
    path("corpora/add/", views.add, name="add"),
    path("corpora/<int:corpus_id>/", views.detail, name="detail"),
    path("corpora/<int:corpus_id>/upload/", views.upload, name="upload"),
    path("corpora/<int:corpus_id>/import/", views.import_report, name="import"),
    path("corpora/uploads/<int:upload_id>/", views.unpacking, name="unpacking"),
    path("corpora/<int:corpus_id>/settings/", views.edit, name="edit"),
    path("corpora/<int:corpus_id>/delete/", views.delete, name="delete"),
]
