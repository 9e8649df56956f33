"""The controllers that come with growbox, and the users' own."""
