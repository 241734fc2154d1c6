"""The Celery worker: claims runs from Redis, and gives each one a Reader and a Writer."""
