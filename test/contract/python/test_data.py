"""The lists and the constants, which need no agent."""

import copy
import pickle

import nixl._bindings as bindings
import numpy as np
import pytest
from nixl._bindings import DRAM_SEG, FILE_SEG, nixlRegDList, nixlXferDList

ROWS = [(1, 2, 3), (2**63, 5, 6)]


def test_a_list_is_edited():
    descs = nixlXferDList(DRAM_SEG, ROWS)
    assert descs == nixlXferDList(DRAM_SEG, np.array(ROWS, np.uint64))
    assert descs != nixlXferDList(FILE_SEG, ROWS)
    descs.addDesc((7, 8, np.int64(9)))
    descs[0] = (0, 1, 0)
    descs.remDesc(1)
    assert (descs.descCount(), descs[0], descs.index((7, 8, 9))) == (2, (0, 1, 0), 1)
    descs.clear()
    assert descs.isEmpty() and descs and descs.getType() == DRAM_SEG
    assert nixlXferDList(DRAM_SEG, 2).descCount() == 2


def test_a_registration_has_a_text():
    descs = nixlRegDList(FILE_SEG, [(1, 2, 3, "a"), (4, 5, 6, b"\xff")])
    assert (descs[0], descs[1][3]) == ((1, 2, 3, b"a"), b"\xff")
    assert descs.trim() == nixlXferDList(FILE_SEG, [(1, 2, 3), (4, 5, 6)])
    assert bindings.nixlRemoteDList(DRAM_SEG, [(1, 2, 3, "a")])[0] == (1, 2, 3, "a")


def field(tag, body):
    return tag + len(body).to_bytes(8, "little") + body + b"|"


@pytest.mark.parametrize("count", [0, 2])
def test_a_pickle_has_the_format_of_another_process(count):
    rows = [np.array(row, "<u8").tobytes() for row in ROWS[:count]]
    head = field(b"t", b"\4\0\0\0") + field(b"n", count.to_bytes(8, "little"))
    narrow = nixlXferDList(FILE_SEG, ROWS[:count])
    wide = nixlRegDList(FILE_SEG, [(*row, "x|") for row in ROWS[:count]])
    for descs, tag, bodies in (
        (narrow, b"nixlBDList", [b"".join(rows)] if rows else []),
        (wide, b"nixlSDList", [row + b"x|" for row in rows]),
    ):
        body = b"".join(field(b"", it) for it in bodies)
        assert descs.__getstate__() == b"nixlSerDes|" + field(b"nixlDList", tag) + head + body
        assert bindings.__name__.encode() in pickle.dumps(descs)
        assert pickle.loads(pickle.dumps(descs)) == copy.deepcopy(descs) == descs


@pytest.mark.parametrize(
    ("error", "descs"),
    [
        (TypeError, [[1, 2, 3]]),
        (TypeError, ((1, 2, 3),)),
        (ValueError, [(1, 2, 3), (1, 2)]),
        (RuntimeError, [(-1, 2, 3)]),
        (RuntimeError, [(1.0, 2, 3)]),
        (ValueError, np.zeros((2, 4), np.uint64)),
        (ValueError, np.zeros((2, 3), np.int32)),
        (ValueError, np.zeros((3, 2), np.int64).T),
    ],
)
def test_a_malformed_list(error, descs):
    with pytest.raises(error):
        nixlXferDList(DRAM_SEG, descs)


def test_enums_are_not_quite_integers():
    assert bindings.NIXL_SUCCESS == 0 and bindings.NIXL_SUCCESS
    assert DRAM_SEG != bindings.NIXL_READ and bindings.NIXL_THREAD_SYNC_NONE != 0
    assert bindings.NIXL_THREAD_SYNC_DEFAULT == bindings.nixl_thread_sync_t(0)
    assert (int(FILE_SEG), FILE_SEG.name, str(FILE_SEG)) == (4, "FILE_SEG", "nixl_mem_t.FILE_SEG")
    assert pickle.loads(pickle.dumps(FILE_SEG)) == FILE_SEG


def test_the_agent_has_all_its_methods():
    assert len([name for name in dir(bindings.nixlAgent) if name[0] != "_"]) == 31
