"""From the files that users have to tracks."""
