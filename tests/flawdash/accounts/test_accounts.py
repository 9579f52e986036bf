import time

import pytest
from django.contrib.auth.models import User

from flawdash.accounts.access import role_of, visible_corpora
from flawdash.accounts.models import ApiToken
from flawdash.accounts.tokens import issue_token, user_for_token
from tests.support.accounts import PASSWORD, make_user
from tests.support.corpora import make_corpus

pytestmark = pytest.mark.django_db


def sign_in(client, name, password, address="127.0.0.1"):
    return client.post("/login/", {"username": name, "password": password}, REMOTE_ADDR=address)


def test_signing_in_returns_to_a_page_of_this_site_only(client):
    form = {"username": make_user("viewer").username, "password": PASSWORD}
    assert client.post("/login/", {**form, "next": "/findings/"}).url == "/findings/"
    assert client.post("/login/", {**form, "next": "//elsewhere.invalid/"}).url == "/"


def test_guessing_is_refused_for_a_while_even_with_the_right_password(client, monkeypatch):
    make_user("viewer", name="ann")
    for number in range(10):
        assert "correct username and password" in sign_in(client, "ann", "wrong", f"127.0.0.{number}").text
    assert "Too many failed" in sign_in(client, "ann", PASSWORD).text
    later = time.time() + 15 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert sign_in(client, "ann", PASSWORD).status_code == 302


def test_guessing_at_many_names_from_one_address_is_limited_too(client, settings):
    settings.ACCOUNT_RATE_LIMITS = {"login_failed": settings.ACCOUNT_RATE_LIMITS["login_failed"].replace("200/", "2/")}
    assert ["Too many failed" in sign_in(client, name, "wrong").text for name in "abc"] == [False, False, True]
    assert "Too many failed" not in sign_in(client, "c", "wrong", "127.0.0.2").text


def test_a_token_is_shown_once_and_stored_hashed(client):
    user = make_user("viewer")
    client.force_login(user)
    secret = client.post("/account/", {"name": "CI"}).context["secret"]
    assert user_for_token(secret) == user
    assert user_for_token(secret[:-1]) is None
    assert secret not in str(list(ApiToken.objects.values())) + client.get("/account/").text
    client.post(f"/account/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert user_for_token(secret) is None


def test_nobody_but_an_admin_revokes_anothers_token(client):
    token, _ = issue_token(make_user("triager"), "CI")
    for role, status in (("triager", 404), ("admin", 302)):
        client.force_login(make_user(role))
        assert client.post(f"/account/tokens/{token.pk}/revoke/").status_code == status


def test_an_admin_adds_a_user_and_later_disables_them(client):
    shop, _ = make_corpus(name="shop"), make_corpus(name="bank")
    client.force_login(make_user("admin"))
    form = {"username": "ann", "password": PASSWORD, "role": "triager", "corpora": [shop.pk], "is_active": "on"}
    assert "too short" in client.post("/users/new/", {**form, "password": "abc"}).text
    client.post("/users/new/", form)
    assert "Another user has this name" in client.post("/users/new/", {**form, "username": "ANN"}).text
    ann = User.objects.get(username="ann")
    assert (role_of(ann), list(visible_corpora(ann))) == ("triager", [shop])
    _, secret = issue_token(ann, "CI")
    client.post(f"/users/{ann.pk}/", {"username": "ann", "role": "viewer"})
    ann = User.objects.get(username="ann")
    assert (role_of(ann), list(visible_corpora(ann)), user_for_token(secret)) == ("viewer", [], None)
    assert ann.check_password(PASSWORD)


def test_an_admin_cannot_lock_themselves_out_but_can_demote_another(client):
    first, me = User.objects.create_superuser("first"), make_user("admin", name="me")
    client.force_login(me)
    for form in ({"role": "viewer", "is_active": "on"}, {"role": "admin"}):
        assert "your own admin role" in client.post(f"/users/{me.pk}/", {"username": "me", **form}).text
    client.post(f"/users/{first.pk}/", {"username": "first", "role": "viewer", "is_active": "on"})
    assert role_of(User.objects.get(pk=first.pk)) == "viewer"


def test_changing_ones_password_keeps_the_session(client):
    client.force_login(user := make_user("viewer"))
    new = "quite another phrase"
    form = {"old_password": PASSWORD, "new_password1": new, "new_password2": new}
    assert "Your password is changed" in client.post("/account/password/", form, follow=True).text
    assert User.objects.get(pk=user.pk).check_password(new)
