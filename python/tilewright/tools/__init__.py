"""Helpers for the host side of a kernel."""
