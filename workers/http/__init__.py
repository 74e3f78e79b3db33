"""The HTTP service: `app` assembles the routes and the guard, and `server` listens."""
