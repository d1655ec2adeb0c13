"""The default hider: a search for the edits that cost least."""
