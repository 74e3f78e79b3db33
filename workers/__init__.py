"""The service: job records, Celery workers and the HTTP routes."""
