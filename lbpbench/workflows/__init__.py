"""What each command does, and the workspace that they share."""
