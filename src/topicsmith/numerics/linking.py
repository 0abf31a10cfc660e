"""Machine code: taken from Numba, and made a Python function again without importing Numba.

The code calls Numba's runtime, which is three small C extensions that need nothing else of it.
"""

import builtins
import ctypes
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple

from topicsmith.deferred import DeferredModule

_llvm = DeferredModule("llvmlite.binding")


class MachineCode(NamedTuple):
    object_file: bytes
    entry: str  # the symbol of the function that Python calls
    environment: str  # the symbol of its pointer to the `constants`
    constants: list[Any]
    needs: list[str]  # the functions that it calls and does not define


def machine_code(dispatcher: Any, arguments: tuple[Any, ...]) -> MachineCode:
    """Compile a function of Numba's for arguments like these."""
    signature = tuple(map(dispatcher.typeof_pyval, arguments))
    dispatcher.compile(signature)
    result = dispatcher.overloads[signature]
    library, description = result.library, result.fndesc
    # Addresses last for one run. They come from a large array or an object used as a constant.
    assert not library.has_dynamic_globals, description.qualname
    called = (f.name for f in library._final_module.functions if f.is_declaration)
    return MachineCode(
        library._get_compiled_object(),
        description.llvm_cpython_wrapper_name,
        description.env_name,
        result.environment.consts,
        [name for name in called if not name.startswith("llvm.")],
    )


def linked(code: MachineCode, name: str) -> Any:
    """The function, or None if it needs what only Numba supplies, such as BLAS."""
    functions = _runtime()
    machine = _llvm.Target.from_triple(_llvm.get_process_triple()).create_target_machine(jit=True)
    # An engine for each, since symbols compiled by different runs may share a name.
    engine = _llvm.create_mcjit_compiler(_llvm.parse_assembly(""), machine)
    if not all(map(_llvm.address_of_symbol, code.needs)):
        return None
    engine.add_object_file(_llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    environment = functions.Environment(globals())
    environment.consts[:] = code.constants
    pointer = ctypes.c_void_p.from_address(engine.get_global_value_address(code.environment))
    pointer.value = id(environment)
    entry, owners = engine.get_function_address(code.entry), (engine, code)
    return functions.make_function(sys.modules[__name__], name, "", entry, environment, owners)


def toolchain() -> str:
    """The releases and the processor that machine code is made by and for."""
    from llvmlite import __version__

    host = [_llvm.get_process_triple(), _llvm.get_host_cpu_name()]
    with suppress(RuntimeError):  # some systems do not tell
        host.append(_llvm.get_host_cpu_features().flatten())
    return repr((sys.version, __version__, (_numba_folder() / "_version.py").read_text(), host))


@cache
def _runtime() -> Any:
    """Tell LLVM where the runtime's functions are. Returns the extension that wraps ours."""
    _llvm.initialize_native_target()
    _llvm.initialize_native_asmprinter()
    functions, helpers, memory = map(
        _extension, ("numba._dynfunc", "numba._helperlib", "numba.core.runtime._nrt_python")
    )
    memory.memsys_use_cpython_allocator()
    symbols = {f"numba_{n}": at for n, at in (functions.c_helpers | helpers.c_helpers).items()}
    symbols |= {n if n.startswith("_") else f"NRT_{n}": at for n, at in memory.c_helpers.items()}
    symbols |= {f"PyExc_{n}": id(kind) for n, kind in vars(builtins).items() if "Error" in n}
    for name, at in (symbols | {"_Py_NoneStruct": id(None)}).items():
        _llvm.add_symbol(name, at)
    return functions


def _extension(name: str) -> Any:
    if name in sys.modules:
        return sys.modules[name]
    folder = _numba_folder().joinpath(*name.split(".")[1:-1])
    spec = PathFinder.find_spec(name, [str(folder)])
    assert spec is not None, name
    module = module_from_spec(spec)
    sys.modules.pop(name, None)  # so that Numba, if it is imported later, binds it as usual
    return module


@cache
def _numba_folder() -> Path:
    spec = find_spec("numba")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent
