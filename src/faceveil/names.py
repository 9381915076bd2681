"""People's names, in the one form in which they are stored and compared."""

import re
import unicodedata

from faceveil.errors import BadInput

MAX_NAME = 255
# Controls, lone surrogates, and the marks that reorder the text around them.
_FORBIDDEN = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")


def normal_name(name: str) -> str:
    """Unicode NFC, with single spaces between words and none around them. Case is kept."""
    if not isinstance(name, str):
        raise BadInput(f"a name is text, not {type(name).__name__}")
    visible = _INVISIBLE.sub("", name).strip()
    if _FORBIDDEN.search(visible):
        raise BadInput("a name cannot hold control characters or invalid Unicode")
    normal = unicodedata.normalize("NFC", " ".join(visible.split()))
    if not 0 < len(normal) <= MAX_NAME:
        raise BadInput(f"a name has 1 to {MAX_NAME} characters")
    return normal
