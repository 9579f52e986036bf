"""What a secret looks like, and how to hide one. The secrets check and the masking share this knowledge."""

from scanner.secrets.masking import MASK, mask_known, mask_lines, mask_literals, mask_text, spellings_of

__all__ = ["MASK", "mask_known", "mask_lines", "mask_literals", "mask_text", "spellings_of"]
