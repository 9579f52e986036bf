"""What FlawDash stores about Django's users."""

from django.conf import settings
from django.db import models


class Role(models.TextChoices):
    """In rising order: each role may do all that the one before may."""

    VIEWER = "viewer"
    TRIAGER = "triager"
    ADMIN = "admin"


class Profile(models.Model):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="profile")
    role = models.CharField(max_length=10, choices=Role.choices, default=Role.VIEWER)
    vouched_until = models.DateTimeField(null=True)  # by the single sign-on provider; None for a local account

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"


class Membership(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    corpus = models.ForeignKey("corpora.Corpus", models.CASCADE, related_name="memberships")
    from_group = models.BooleanField(default=False)  # so a sign-in without that group ends it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "corpus"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user} in {self.corpus}"


class ApiToken(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=80)
    prefix = models.CharField(max_length=12)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    last_used = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name


class SignInPolicy(models.Model):
    """A site has one row or, with the defaults, none."""

    passwords = models.BooleanField(default=True)
    second_factor = models.BooleanField(default=False)  # is required of everyone with a password

    def __str__(self) -> str:
        return "The rules for signing in"

    @classmethod
    def current(cls) -> "SignInPolicy":
        return cls.objects.first() or cls(pk=1)


class CacheEntry(models.Model):
    """The table of Django's database cache. allauth counts failed sign-ins there, so its limits hold across servers."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.cache_key


class Submission(models.Model):
    """A form that is being handled, or that has done its work."""

    key = models.CharField(max_length=64, primary_key=True)
    led_to = models.TextField(default="")  # an address; empty until the answer is ready
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return f"sent at {self.at}"
