"""From files to cached features, and from those to a file for other tools."""
