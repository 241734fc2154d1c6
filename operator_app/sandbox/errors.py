"""What the sandbox raises."""


class SandboxError(RuntimeError):
    """A program could not be found, started or reached. The message is shown to the user as it is."""
