"""A front end's web application, less the routes."""
