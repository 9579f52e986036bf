"""Content addresses."""

from hashlib import blake2b

import msgspec

_encoder = msgspec.msgpack.Encoder(order="deterministic")


def digest(*parts: object) -> str:
    """Hash text, bytes, numbers, structs and containers of them, the same in every process."""
    return blake2b(_encoder.encode(parts), digest_size=16).hexdigest()
