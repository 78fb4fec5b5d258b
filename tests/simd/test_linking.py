import numba
import pytest

from stalewise.simd.compiling import entry, kernel, subroutine


@subroutine
def cube(x):
    return x * x * x


@kernel
def sum_of_cubes(x, y):
    return cube(x) + cube(max(y, 0.0))


def test_an_entry_holds_one_copy_of_a_subroutine_and_none_of_a_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("STALEWISE_CACHE", str(tmp_path))
    both = entry(lambda x: sum_of_cubes(x, 2.0 * x) - sum_of_cubes(x, -x))
    assert both(1.0) == 8.0
    code = both.inspect_llvm(both.signatures[0]).splitlines()
    defined = [line for line in code if line.startswith("define")]
    assert sum("4cube" in line for line in defined) == 1
    assert not any("sum_of_cubes" in line for line in defined)


def test_a_plain_numba_function_can_call_kernels():
    assert numba.njit(lambda x: sum_of_cubes(x, x) + cube(x))(2.0) == 24.0


def test_python_cannot_call_a_kernel():
    with pytest.raises(TypeError, match="only compiled code can call cube"):
        cube(2.0)


def test_compiled_code_cannot_call_an_entry():
    inner = entry(lambda x: x + 1.0)
    with pytest.raises(TypeError, match="only Python can call an entry"):
        numba.njit(lambda x: inner(x))(1.0)
