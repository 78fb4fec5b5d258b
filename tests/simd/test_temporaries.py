from typing import Annotated

from stalewise.simd.buffers import temporary
from stalewise.simd.compiling import entry, subroutine
from stalewise.simd.lanes import Lanes
from stalewise.simd.records import Record, cell, set_cell


class Scratch(Record):
    values: Annotated[Lanes, 64]


new_scratch = temporary(Scratch)


@subroutine
def write_then_read(written, read):
    scratch = new_scratch()
    set_cell(scratch, "values", written, 7.0)
    return cell(scratch, "values", read)


@entry
def twice(first, second):
    return write_then_read(first, first), write_then_read(second, first)


def test_a_temporary_holds_nothing_of_an_earlier_call():
    assert twice(3, 40) == (7.0, 0.0)
