"""The Node process that holds the kit, and the messages to and from it."""
