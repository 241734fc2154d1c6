"""`make bench`: this framework, kopf and a bare client do the same work on the sandbox."""
