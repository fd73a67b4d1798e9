"""Tokens as an identity provider issues them."""

import base64
import json


def jwt(serial=1, **claims):
    """Another `serial` is the same subject's token, refreshed."""
    said = {"iss": "https://login.test", "sub": "alice", "aud": "orders", "jti": serial, **claims}
    parts = ({"alg": "RS256"}, said, f"signature {serial}")
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)
