"""Whether a literal under a secret's name is one. Masking hides more, since a wrong guess costs it nothing."""

import re

from scanner.secrets.names import SecretKind, secret_kind, words_of
from scanner.secrets.values import is_email, is_template, looks_random

_BLANK = re.compile(r"[\W_x]*+|none|null|true|false|undefined|n/?a|\[?(?:redacted|hidden|masked|filtered)\]?", re.I)
_ADDRESS = re.compile(r"\.{0,2}/[\w./-]*|\w+://\S*|[\w/-]+\.(?:html|txt|pem|key|json|py|js)|(?:[a-z_]+\.){2,}\w+")
# A selector, a pattern, a one-word sentence, a type or a rule of validation.
_NO_SECRET = re.compile(r"[#.\[^]\D*|[A-Z][a-z]+\.|string|nullable|optional|required\S*")
_DIGEST = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|\$\w{1,10}\$.*|(?:pbkdf2|scrypt|argon2|bcrypt).*")
_MESSAGE_KEY = re.compile(r"(?:labels?|forms?|fields?|errors?|messages?|validation)\.[A-Za-z_.-]+")
_TERM = re.compile(r"[a-z]+:[A-Za-z]+|[A-Z][A-Za-z]+(?: [A-Za-z]+)+")  # of a vocabulary, or on a label
_SETTING_NAME = re.compile(r"[A-Z]+\d?(?:_[A-Z]+\d?){2,}")
_APP_PASSWORD = re.compile(r"[a-z]{4}(?: [a-z]{4}){3}")  # as mail providers issue them
_MAIL = frozenset({"mail", "email", "smtp", "gmail"})
_SIGNING = frozenset({"jwt", "signing", "session", "app", "flask", "cookie", "key"})
_SECRET_WORDS = ("password", "secret", "key", "token")
_OF_THE_APP = frozenset(
    {"jwt", "session", "cookie", "csrf", "signing", "encryption", "hmac", "fernet", "django", "flask", "nextauth"}
)
_OF_NOBODY_ELSE = frozenset(
    {"secret", "secretkey", "key", "app", "auth", "sign", "token", "access", "refresh", "default", "fallback", "base"}
)
_OF_A_SERVICE = frozenset({"api", "client", "consumer", "aws", "s3", "oauth", "oidc", "webhook", "stripe"})
# A word of its own, unlike the end of `Greatest`; or a path or a resource's name, which starts in small letters.
_MADE_UP = re.compile(r"(?i:(?<![a-z])(?:test|demo)|example|dummy|fake|sample|123456)|Test|Demo|^[a-z\d_.-]*[/:].*[/:]")
_ABOUT_A_SECRET = frozenset({"msg", "message", "error", "err", "invalid", "label", "text", "hint", "description"})
_ACTIONS = frozenset({"change", "reset", "update", "edit", "enter", "confirm", "wrong"})
# A blanked sample, a regular expression or a sentence of help.
_ONLY_DESCRIBES = re.compile(
    r"(?i:xxxx)|\[\\?\w-?\w?[^\]]{0,20}\][+*{]|^(?:The|An?|Used|Set|Whether)(?: \S+){3}|(?: \w+){4}\.$"
)
_STAND_IN = re.compile(
    r"(?i)[a-z_. -]{1,11}|[a-z]+(?:_[a-z]+)+|\d+|.*(?:change.?(?:me|it|this)|replace|example|dummy|placeholder|your).*"
)
_WORDS = re.compile(r"[A-Z]?[a-z]{3,}")
_NO_LABEL = re.compile(r"(?=.*[a-z])(?=.*\d)\S{6,}")  # whatever its name: `MESSAGE_BROKER_PASSWORD`
_PHRASE = re.compile(r"[A-Za-z-]{14,}")
_SAYS_WHAT_IT_IS = re.compile(r"(?i)passw|passphrase|secret|default|insecure|unused|notset|here$|test|local")
_OPENPGP = frozenset({"gpg", "pgp", "gnupg", "openpgp"})
_KEY_IDS = re.compile(r"(?i)(?:(?:0x)?[0-9a-f]{4}\s*){2,}")  # public: a fingerprint, its end, or several
_LONGEST = 500


def is_blank(value: str) -> bool:
    return _BLANK.fullmatch(value) is not None


def is_digest(value: str) -> bool:
    return _DIGEST.fullmatch(value) is not None


def is_stand_in(value: str) -> bool:
    """Whether it is what an example has where the secret goes."""
    return _STAND_IN.fullmatch(value) is not None


def signs_for_the_app(name: str) -> bool:
    """Whether a key of this name is the app's own, for its sessions and tokens, and not one that a service issued."""
    words = set(words_of(name))
    if secret_kind(name) != "key" or words & _OF_A_SERVICE or {"access", "key"} <= words:
        return False
    return bool(words & _OF_THE_APP) or words <= _OF_NOBODY_ELSE


def looks_chosen(value: str) -> bool:
    """Whether someone made it to be hard to guess, as opposed to a word that stands where a secret goes."""
    if _APP_PASSWORD.fullmatch(value):
        return True
    is_mixed = _NO_LABEL.fullmatch(value) is not None and not _MADE_UP.search(value)
    return (is_mixed or looks_random(value)) and not is_stand_in(value)


def is_a_passphrase(value: str) -> bool:
    """Plain words, too many for a default, that do not speak of the password itself."""
    is_made_up = is_stand_in(value) or _MADE_UP.search(value) or _SAYS_WHAT_IT_IS.search(value)
    return _PHRASE.fullmatch(value) is not None and not is_made_up


def is_secret(kind: SecretKind, name: str, value: str | None, *, signs_in: bool = False) -> bool:
    """`signs_in` says that the value is known to be used as a credential, so that even "password" is one."""
    value = value and value.removeprefix("{noop}")  # which marks a password as not hashed
    if not value or len(value) > _LONGEST or is_blank(value) or is_email(value) or _ADDRESS.fullmatch(value):
        return False
    if _ONLY_DESCRIBES.search(value):
        return False
    if kind == "password" and (is_digest(value) or (value.isupper() and value.isalpha() and len(value) < 6)):
        return False
    if _is_a_fingerprint(name, value):
        return False
    names_a_setting = kind == "maybe" or "env" in words_of(name)
    if _MESSAGE_KEY.fullmatch(value) or (names_a_setting and _SETTING_NAME.fullmatch(value)):
        return False
    if _TERM.fullmatch(value) and words_of(value)[-1] in _SECRET_WORDS and not (signs_in or name.isupper()):
        return False
    if kind == "password" and _APP_PASSWORD.fullmatch(value) and _MAIL.intersection(words_of(name)):
        return True
    if looks_random(value):
        is_words = sum(map(len, _WORDS.findall(value))) > len(value) * 0.75  # `TaskEncodingM4bTitle`
        return kind != "maybe" or (len(value) >= 20 and len(words_of(name)) < 3 and not is_words)
    if _names_a_label(name) and not _NO_LABEL.fullmatch(value):
        return False
    if (
        kind == "maybe"
        or (is_template(value) and len(value) < 32)
        or not value.isascii()
        or _NO_SECRET.fullmatch(value)
    ):
        return False
    if kind == "key" and (name.isupper() or not _SIGNING.isdisjoint(words_of(name))):  # even a weak key is a key
        return value.count(" ") < 8 and not (value.isupper() and _repeats(name, value))
    if " " in value.strip() or (_repeats(name, value) and not (signs_in and value.islower())):
        return False
    return kind != "token" or (
        len(value) >= (6 if signs_in else 8) and (any(map(str.isdigit, value)) or "secret" in value.lower())
    )


def _is_a_fingerprint(name: str, value: str) -> bool:
    words = words_of(name)
    names_a_key = not _OPENPGP.isdisjoint(words) and words[-1] in ("key", "keys")
    return names_a_key and _KEY_IDS.fullmatch(value) is not None


def _names_a_label(name: str) -> bool:
    words = words_of(name)
    return not _ABOUT_A_SECRET.isdisjoint(words) or not _ACTIONS.isdisjoint(words[:1]) or words.count("key") > 1


def _repeats(name: str, value: str) -> bool:
    """Whether the value is only a label, a message's key, a field's name or the name of an environment variable."""
    if any(map(str.isdigit, value)):
        return False
    said, named = set(words_of(value)), set(words_of(name))
    is_variable = ("_" in value or "-" in value) and not value.islower() and value.lower().endswith(_SECRET_WORDS)
    is_message_key = named <= said and ("." in value or (value[0].islower() and not value.islower()))
    return said <= named or is_variable or is_message_key
