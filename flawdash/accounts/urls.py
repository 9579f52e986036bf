from django.urls import path

from flawdash.accounts import sign_in, views

app_name = "accounts"
urlpatterns = [
    path("logout/", views.logout, name="logout"),
    path("account/", views.account, name="account"),
    path("account/password/", views.password, name="password"),
    path("account/single-sign-on/", sign_in.connect, name="connect"),
    path("account/tokens/<int:token_id>/revoke/", views.revoke_token, name="revoke_token"),
    path("users/", views.users, name="users"),
    path("users/sign-in/", sign_in.policy, name="policy"),
    path("users/new/", views.edit_user, name="new_user"),
    path("users/<int:user_id>/", views.edit_user, name="edit_user"),
]
