from django.urls import path

from flawdash.compare import upgrade_views, views

app_name = "compare"
urlpatterns = [
    path("compare/", views.index, name="index"),
    path("compare/tools/", views.tools, name="tools"),
    path("compare/upgrades/", upgrade_views.index, name="upgrades"),
    path("compare/upgrades/new/", upgrade_views.rehearse, name="rehearse"),
    path("compare/upgrades/<int:rehearsal_id>/", upgrade_views.rehearsal, name="rehearsal"),
    path("compare/upgrades/<int:rehearsal_id>/promote/", upgrade_views.promote, name="promote"),
    path("compare/promotions/<int:promotion_id>/roll-back/", upgrade_views.roll_back, name="roll_back"),
]
