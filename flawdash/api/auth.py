"""A token acts as its user, with that user's role and corpora. Cookies count for nothing here, so there is no CSRF."""

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from flawdash.accounts.access import Role, has_role
from flawdash.accounts.tokens import LapsedError, user_for_token


class Token(HttpBearer):
    def __init__(self, role: Role) -> None:
        super().__init__()
        self.role = role

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        try:
            user = user_for_token(token)
        except LapsedError as error:
            raise HttpError(401, str(error)) from None
        if user is not None:
            if not has_role(user, self.role):
                raise HttpError(403, f"This needs the {self.role} role.")
            request.user = user
        return user


VIEWER = Token(Role.VIEWER)
TRIAGER = Token(Role.TRIAGER)
