"""Triton's experimental languages, none of which Tilewright has."""
