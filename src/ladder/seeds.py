"""Seeds that depend on what is being drawn, and not on the order of the work."""

import hashlib
import json


def derive_seed(*parts: int | str) -> int:
    """Return a 31-bit seed, which every sampler accepts, such as `derive_seed(seed, "probe", problem)`."""
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
