"""Optimises an entry and all that it calls as one program, and makes machine code for it once.

Left to itself, numba does both for every kernel, together with a copy of all that the kernel calls.
Code that lies six calls deep would be compiled seven times, and only the last copy would ever run.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder

# They serve closures, `with`, array expressions and parallel loops, which kernels do not have.
_NEEDLESS_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.InlineInlinables,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
)


class _Unoptimised(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _link_callees(self, module: Any) -> list[str]:
        """Add one copy of each function that can be reached, and return the kernels' names."""
        reached: list[Any] = [self]
        for library in reached:
            if library is self or isinstance(library, _KernelLibrary):
                callees = dict.fromkeys(library._linking_libraries)
                reached += [one for one in callees if one not in reached]
        kernels = [one for one in reached[1:] if isinstance(one, _KernelLibrary)]
        modules = [module, *(one._final_module.clone() for one in kernels)]
        while len(modules) > 1:  # in pairs, since each link goes through the whole of its target
            for target, source in zip(modules[::2], modules[1::2], strict=False):
                target.link_in(source)
            modules = modules[::2]
        for library in reached[1:]:
            if not isinstance(library, _KernelLibrary):  # numba's own
                module.link_in(library._get_module_for_linking(), preserve=True)
        return [one.symbol for one in kernels]


class _KernelLibrary(_Unoptimised):
    """A kernel's LLVM code, which waits for an entry to take it in."""

    symbol = ""

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            is_own = function.blocks and not function.linkage
            if is_own and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")  # a subroutine
        super().add_ir_module(ir_module)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller that is a plain numba function."""
        module: Any = self._final_module.clone()
        for name in (self.symbol, *self._link_callees(module)):
            module.get_function(name).linkage = "linkonce_odr"
        return module


class _EntryLibrary(_Unoptimised):
    def finalize(self) -> None:
        module: Any = self._final_module
        for name in self._link_callees(module):
            # Dropped once inlined. If merely "internal", it would stand in for later namesakes.
            module.get_function(name).linkage = "private"
        self._linking_libraries = []
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Without numba's first round, which prunes reference counts. Lanes are vectors already."""
        passes, builder = self._codegen._module_pass_manager(opt=2, loop_vectorize=False)
        passes.run(self._final_module, builder)

    def serialize_using_object_code(self) -> Any:
        """Without the LLVM code, which is slow to load, and serves only compiled callers."""
        module: Any = self._final_module
        stubs: Any = self.codegen._create_empty_module(self.name)
        for function in module.functions:  # numba looks here for the names that it may call
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                stub = ir.Function(stubs, ir.FunctionType(ir.VoidType(), []), function.name)
                ir.IRBuilder(stub.append_basic_block()).unreachable()
        names = llvm.parse_assembly(str(stubs)).as_bitcode()
        return self.name, "object", (self._get_compiled_object(), names)


class _Compiler(CompilerBase):
    library_class: type[_Unoptimised]
    state: Any

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        pipeline = DefaultPassBuilder.define_nopython_pipeline(state)
        pipeline.passes = [step for step in pipeline.passes if step[0] not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


class EntryCompiler(_Compiler):
    library_class = _EntryLibrary


class _KernelCompiler(_Compiler):
    library_class = _KernelLibrary

    def compile_extra(self, func: Any) -> Any:
        self.state.flags.no_compile = True
        result: Any = super().compile_extra(func)
        result.library.symbol = result.fndesc.mangled_name
        handle = [].clear  # numba keeps compiled code under a built-in function, of any kind
        result.target_context.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)


class Kernel:
    """A function for compiled code to call. numba hears of it only if a caller is compiled."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.py_func, self._options = function, options

    def __call__(self, *_: object) -> NoReturn:
        raise TypeError(f"only compiled code can call {self.py_func.__name__}")

    @cached_property
    def _numba_type_(self) -> Any:
        njit: Any = numba.njit
        # The type refers to it only weakly.
        self._dispatcher = njit(pipeline_class=_KernelCompiler, **self._options)(self.py_func)
        for_types = self._dispatcher.get_call_template
        self._dispatcher.get_call_template = lambda args, kws: for_types(_widened(args), kws)
        return self._dispatcher._numba_type_


def _widened(arguments: Any) -> tuple[Any, ...]:
    """Otherwise a kernel is compiled anew for each constant that it is given."""
    numbers = types.IntegerLiteral, types.BooleanLiteral
    return tuple(types.unliteral(it) if isinstance(it, numbers) else it for it in arguments)
