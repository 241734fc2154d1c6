"""The order of resourceVersions."""


def newer(a: str, b: str) -> bool:
    """Whether `a` comes after `b`, for two versions of one resource type. Empty means no version yet.

    An aggregated API may use versions that are not numbers. Those have no order, so any change is news.
    """
    if a.isdecimal() and b.isdecimal():
        return (len(a), a) > (len(b), b)
    return bool(a) and a != b
