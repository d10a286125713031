"""A small binding, and its declaration."""

import sys

import stuntrig


class Busy(Exception):
    pass


class Store:
    def __init__(self, path):
        self.path, self.items, self.is_open = path, {}, True

    def put(self, key, value):
        self.items[key] = value

    def get(self, key):
        return self.items[key]

    def close(self):
        self.is_open = False

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()


def open_store(path):
    return Store(path)


def open_cursor(store, start=0):
    return 7000 + start


def close_cursor(cursor):
    return 0


def reopen(path):
    return open_store(path)


VERSION = 3
backend = stuntrig.define_backend(
    "storage",
    fake=sys.modules[__name__],
    handles={"store": {}, "cursor": {"parent": "store"}},
    ops={
        "open_store": {"opens": "store"},
        "reopen": {"opens": "store"},
        "store.put": {"faults": {"busy": {"error": Busy}}},
        "store.get": {"read_only": True},
        "store.close": {"closes": "self"},
        "open_cursor": {"opens": "cursor", "uses": 0},
        "close_cursor": {
            "closes": 0,
            "failed": lambda status: status != 0,
            "faults": {"refused": {"returns": -1, "leaves": "live"}},
        },
    },
)
