"""What the sandbox raises."""


class SandboxError(RuntimeError):
    """A program could not be found, started or reached. The message is meant for the person at the shell."""
