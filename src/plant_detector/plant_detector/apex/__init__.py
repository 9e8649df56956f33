"""The default detector: it tracks the stem as a centre line, and the head by templates."""
