import time
from base64 import b32decode

import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.contrib.auth import get_user
from django.core.management import call_command
from django.test import Client

from tests.support.accounts import PASSWORD, make_user
from tests.support.forms import form_on

pytestmark = pytest.mark.django_db


def code_of(key):
    return TOTP(b32decode(key), 6, SHA1(), 30).generate(time.time()).decode()


def enrol(client):
    """The key of the app, and the recovery codes."""
    confirmation = client.get("/account/two-factor/on/").url
    key = client.post(confirmation, {"password": PASSWORD}, follow=True).context["form"].secret
    return key, client.post("/account/two-factor/on/", {"code": code_of(key)}, follow=True).context["unused_codes"]


def signs_in(code, password=PASSWORD):
    client = Client()
    client.post("/login/", {"username": "ann", "password": password, "next": "/scans/"})
    answer = client.post("/login/code/", {"code": code} if code else {})
    assert not get_user(client).is_authenticated or not code or answer.url == "/scans/"
    return get_user(client).is_authenticated


@pytest.fixture
def ann(client):
    client.force_login(user := make_user("viewer", name="ann"))
    return user


def test_a_password_alone_is_not_enough_and_each_code_works_once(client, ann):
    key, (recovery, *_) = enrol(client)
    code = code_of(key)
    assert [signs_in(each) for each in ("", "123", code, code, recovery, recovery)] == [0, 0, 1, 0, 1, 0]
    assert not signs_in(code_of(key), password="wrong")
    assert recovery not in client.get("/account/two-factor/codes/").text


def test_turning_it_off_takes_the_password(client, ann):
    enrol(client)
    client.logout()
    client.force_login(ann)
    confirmation = client.post("/account/two-factor/off/").url
    client.post(confirmation, {"password": "wrong"})
    assert not signs_in("")
    client.post(confirmation, {"password": PASSWORD})
    assert signs_in("")


def test_guessing_codes_is_locked_out_until_the_command_line_recovers_the_account(client, ann):
    key, _ = enrol(client)
    assert not any(signs_in("123") for _ in range(10))
    assert not signs_in(code_of(key))
    assert signs_in("", password=call_command("recover", "ann").splitlines()[1].removeprefix("Password: "))


def test_an_admin_requires_a_second_factor_and_resets_a_lost_one(client, ann):
    admin = Client()
    admin.force_login(make_user("admin"))
    admin.post("/users/sign-in/", {"passwords": "on", "second_factor": "on"})
    assert client.post("/account/", {"name": "CI"}).url == client.get("/findings/").url == "/account/two-factor/"
    enrol(client)
    assert client.get("/findings/").status_code == 200
    enrol(admin)
    page = f"/users/{ann.pk}/"
    admin.post(page, form_on(admin.get(page), "role") | {"forget_second_factor": "on"})
    assert client.get("/findings/").url.startswith("/login/")
    assert signs_in("")
