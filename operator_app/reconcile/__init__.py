"""One run of an author's function. It reaches the cluster and Redis only through a Reader and a Writer."""
