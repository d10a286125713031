"""The scenario names no order: it only says what may happen at the same time."""

import pytest
from kv_cache import FixedKvCache, KvCache, Miss
from nixl._bindings import nixlBackendError
from stuntrig import RigFailure


def scenario_for(make_cache):
    def scenario(rig):
        with rig.without_faults():
            cache = make_cache()
            cache.put("prompt", 7)

        def read():
            assert (cache.read("prompt") == 7).all()

        actors = {"read": read, "evict": lambda: cache.evict("prompt")}
        rig.concurrently(actors, may_reject=[Miss, nixlBackendError])

    return scenario


def test_an_ordinary_test_sees_nothing():
    cache = KvCache()
    cache.put("prompt", 7)
    assert (cache.read("prompt") == 7).all()
    cache.evict("prompt")


@pytest.mark.xfail(raises=RigFailure, reason="a block can be freed under its reader")
def test_eviction(explore):
    explore(scenario_for(KvCache), runs=500)


def test_eviction_when_fixed(explore):
    explore(scenario_for(FixedKvCache), runs=500, strict=True)
