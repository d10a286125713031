"""Runs Python threads one at a time, in the order that the kit's explorer picks."""
