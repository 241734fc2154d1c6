"""Text that can be stored and sent."""


def encodable(text: str) -> str:
    """Spell out each lone surrogate, which Python and JSON allow but UTF-8 cannot carry.

    The spelling, such as `\\ud83d`, is also JSON's, so encoded JSON keeps its meaning.
    """
    return text.encode(errors="backslashreplace").decode()
