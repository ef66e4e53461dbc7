"""Finding a dataset's images, classes and groups."""
