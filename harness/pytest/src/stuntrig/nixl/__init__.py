"""What stands behind NIXL's own `_api.py`: its two native modules, over the transfer backend."""
