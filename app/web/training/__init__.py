"""A dataset's page, where a model of it is built."""
