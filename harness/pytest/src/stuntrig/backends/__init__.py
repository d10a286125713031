"""Backends in a rig: built-in ones, and those declared over a Python module."""
