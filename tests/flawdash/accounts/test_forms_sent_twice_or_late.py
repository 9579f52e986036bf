"""Any form may arrive twice, or after someone else has changed what it shows."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.urls import reverse

from flawdash.accounts.models import ApiToken
from flawdash.accounts.tokens import issue_token, user_for_token
from flawdash.api.models import Webhook
from flawdash.compare.models import Promotion
from flawdash.judges.models import JudgeProfile
from flawdash.judges.runs import spec_for
from flawdash.ui.editing import STALE
from tests.support.accounts import PASSWORD, make_user
from tests.support.corpora import make_corpus
from tests.support.forms import form_on

pytestmark = pytest.mark.django_db


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def admin():
    return signed_in(make_user("admin"))


def make_judge(label):
    return JudgeProfile.objects.create(label=label, provider="openai", model=label)


def test_reloading_makes_no_second_token_but_a_fresh_form_does(admin):
    form = form_on(admin.get("/account/"), "name") | {"name": "CI"}
    first, again = admin.post("/account/", form), admin.post("/account/", form, follow=True)
    assert first.context["secret"] and "already been sent" in again.text
    assert ApiToken.objects.count() == 1
    admin.post("/account/", form_on(again, "name") | {"name": "CI"})
    assert ApiToken.objects.count() == 2


def test_a_refused_form_may_be_sent_again(admin):
    taken = make_judge("large")
    form = form_on(admin.get("/judges/new/"), "label") | {"label": "Large", "provider": "openai", "model": "m"}
    for _ in range(2):
        assert "Another judge has this name" in admin.post("/judges/new/", form).text
    admin.post(f"/judges/{taken.pk}/delete/")
    assert admin.post("/judges/new/", form).status_code == 302


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("same_page", "statuses"), [(True, [302] * 4), (False, [200, 200, 200, 302])])
def test_adding_a_user_four_times_at_once_adds_one(same_page, statuses):
    boss, together = make_user("admin"), Barrier(4)
    clients = [signed_in(boss) for _ in range(4)]
    pages = [form_on(client.get("/users/new/"), "username") for client in clients]

    def send(index):
        together.wait()
        try:
            form = pages[0 if same_page else index] | {"username": "ann", "password": PASSWORD}
            return clients[index].post("/users/new/", form).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(send, range(4))) == statuses
    assert User.objects.filter(username="ann").count() == 1


def test_a_stale_form_does_not_let_a_disabled_user_back_in(admin):
    ann = make_user("triager", make_corpus(), name="ann")
    address, session, (_, secret) = f"/users/{ann.pk}/", signed_in(ann), issue_token(ann, "CI")
    stale = form_on(admin.get(address), "username")
    admin.post(address, form_on(admin.get(address), "username") | {"is_active": []})
    refused = admin.post(address, stale | {"username": "anne"})
    assert STALE in refused.text
    assert list(User.objects.filter(pk=ann.pk).values_list("username", "is_active")) == [("ann", False)]
    admin.post(address, form_on(refused, "username"))
    assert list(User.objects.filter(pk=ann.pk).values_list("username", "is_active")) == [("anne", False)]

    admin.post(address, form_on(admin.get(address), "username") | {"is_active": "on"})
    assert User.objects.get(pk=ann.pk).is_active
    assert (session.get("/account/").status_code, user_for_token(secret)) == (302, None)


def test_every_settings_form_refuses_a_stale_save_and_keeps_what_was_typed(admin):
    corpus, judge = make_corpus(), make_judge("large")
    for address, name, stored in (
        (f"/corpora/{corpus.pk}/settings/", "name", lambda: type(corpus).objects.get().name),
        (f"/judges/{judge.pk}/edit/", "base_url", lambda: JudgeProfile.objects.get().base_url),
        ("/webhook/", "url", lambda: Webhook.objects.get().url),
    ):
        mine, theirs = (form_on(admin.get(address), name) for _ in range(2))
        assert admin.post(address, theirs | {name: "https://theirs.invalid"}).status_code == 302
        refused = admin.post(address, mine | {name: "https://mine.invalid"})
        assert "They set it to “https://theirs.invalid”" in refused.text
        assert stored() == "https://theirs.invalid"
        assert admin.post(address, form_on(refused, name)).status_code == 302
        assert stored() == "https://mine.invalid"


def test_a_password_reset_revokes_tokens_and_lifts_a_lock_out(admin, monkeypatch):
    ann, new = make_user("viewer", name="ann"), "quite another phrase"
    monkeypatch.setattr("getpass.getpass", lambda prompt: new)
    for reset in (
        lambda: admin.post(f"/users/{ann.pk}/", form_on(admin.get(f"/users/{ann.pk}/"), "role") | {"password": new}),
        lambda: call_command("changepassword", "ann"),
    ):
        _, secret = issue_token(ann, "CI")
        while "Too many failed" not in Client().post("/login/", {"username": "ann", "password": "wrong"}).text:
            pass
        reset()
        assert user_for_token(secret) is None
        assert Client().post("/login/", {"username": "ann", "password": new}).status_code == 302


def test_an_expired_session_returns_to_the_page_that_sent_the_form(client):
    page = "http://testserver/judges/"
    assert client.post("/judges/1/delete/", headers={"Referer": page}).url.endswith("testserver/judges/")
    assert client.post("/judges/1/delete/", headers={"Referer": "http://elsewhere.invalid/"}).url == "/login/?next=/"


def test_renaming_or_deleting_a_judge_stops_neither_scans_nor_roll_back(admin):
    old, new, corpus = make_judge("old"), make_judge("new"), make_corpus(judge="new")
    promotion = Promotion.objects.create(corpus=corpus, previous="old", judge="new")
    for judge in (old, new):
        address = f"/judges/{judge.pk}/edit/"
        admin.post(address, form_on(admin.get(address), "label") | {"label": f"{judge.label} model"})
    corpus.refresh_from_db()
    assert (corpus.judge, spec_for(corpus.judge).name) == ("new model", "openai/new")
    assert f"new model scans {corpus.name}" in admin.post(f"/judges/{new.pk}/delete/", follow=True).text

    admin.post(f"/judges/{old.pk}/delete/")
    assert [judge.label for judge in JudgeProfile.objects.all()] == ["new model"]
    admin.post(reverse("compare:roll_back", args=[promotion.pk]))
    corpus.refresh_from_db()
    assert (corpus.judge, spec_for(corpus.judge).name) == ("old model", "openai/old")
