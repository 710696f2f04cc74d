"""Keeping the secrets in a URI out of whatever is shown or stored."""

import re
from urllib.parse import unquote

# A password may hold an unescaped / or @, and pathlib turns :// into :/.
_LOGIN = re.compile(r"(?:(?<=\w:/)(?!/)|(?<=\w://))([^/\s:]*:\S*|(?<=//)[^/\s]+)(?=@)")
_QUERY = re.compile(r"([?&;][\w-]*(?:password|pwd|secret|token|key|credential|sig|signature)=)([^&;\s]+)", re.I)


def without_credentials(text: str, uri: str = "") -> str:
    """Libraries quote a malformed URI in pieces, so the pieces of `uri`'s secrets go too."""
    secrets = [login.partition(":")[2] or login for login in _LOGIN.findall(uri)]
    secrets += [value for _, value in _QUERY.findall(uri)]
    text = _QUERY.sub(r"\1***", _LOGIN.sub("***", text))
    for secret in secrets:
        for piece in filter(None, re.split(r"[@:/?#]", f"{secret}/{unquote(secret)}")):
            text = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", text)
    return text
