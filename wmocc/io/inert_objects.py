"""Unpickling that calls nothing which the file names, not even NumPy or pandas.

Each allowed name becomes an inert `Call` that only keeps its arguments. `value` then builds arrays
from those. So a pickle can run no code, and the pandas that wrote it need not be today's.
"""

import datetime
import gc
import pickle
from typing import IO, Any

import numpy as np
import pyarrow as pa

from wmocc.errors import WmoccError
from wmocc.io.table import text

_PACKAGES = {"numpy", "pandas", "pyarrow", "datetime", "pytz", "dateutil"}
_BUILTINS = {"slice", "bytes", "bytearray", "object", "set", "frozenset", "range", "xrange"}
_ALLOWED = {(module, name) for module in ("builtins", "__builtin__") for name in _BUILTINS}
_ALLOWED |= {("_codecs", "encode"), ("copyreg", "_reconstructor"), ("copy_reg", "_reconstructor")}
_RESOLUTIONS = {7: "s", 8: "ms", 9: "us", 10: "ns"}  # NumPy's numbers for them
_ARROW_TEXT = {"string": pa.string(), "large_string": pa.large_string()}


class Call:
    __slots__ = ("args", "state")
    name = ""
    args: Any
    state: Any

    def __new__(cls, *args: Any) -> "Call":
        call = super().__new__(cls)
        call.args, call.state = args, None
        return call

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Call]:
        if module.partition(".")[0] not in _PACKAGES and (module, name) not in _ALLOWED:
            raise WmoccError(
                f"Refused: the pickle asks for {f'{module}.{name}'[:60]}, which is not plain data "
                "and could run code. If you trust it, save its table as parquet."
            )
        return type("Call", (Call,), {"__slots__": (), "name": name})


def load(file: IO[bytes]) -> Any:
    collecting = gc.isenabled()
    gc.disable()  # which would walk millions of live objects again and again
    try:
        return _Unpickler(file, encoding="latin1").load()
    finally:
        if collecting:
            gc.enable()


def value(call: Any) -> Any:
    """What a call would have made: an array, a list or a scalar. Items stay as they are."""
    if not isinstance(call, Call):
        return call
    args, state = call.args, call.state
    match call.name:
        case "_reconstruct":
            shape, dtype, fortran, data = state[-4:]
            if isinstance(data, list) and (names := dtype.state[3]):  # records, as their columns
                return {name: [row[place] for row in data] for place, name in enumerate(names)}
            return _array(data, dtype, shape, "F" if fortran else "C")
        case "_frombuffer":
            array = _array(args[0], args[1], args[2], "F" if args[3] == "F" else "C")
            return array.transpose(args[4]) if args[3] == "K" else array
        case "scalar":
            return _array(args[1], args[0], (), "C").item()
        case "encode":
            return args[0].encode("latin1")
        case "bytes" | "bytearray" | "py_buffer":
            return value(args[0]) if args else b""
        case "_unpickle_timestamp":
            return np.array(args[0], f"M8[{_RESOLUTIONS[args[3] if len(args) > 3 else 10]}]")[()]
        case "datetime" | "date":
            return getattr(datetime, call.name)(value(args[0]))
        case "slice":
            return slice(*args)
        case "_new_Index":
            return value(args[1]["data"])
        case "__pyx_unpickle_NDArrayBacked" if args[0].name == "Categorical":
            dtype, codes = state[:2] if state[0].name == "CategoricalDtype" else state[1::-1]
            return decoded(dtype.state["categories"], codes)
        case "__pyx_unpickle_NDArrayBacked":
            return value(state[1] if state[0].name.lower().endswith("dtype") else state[0])
        case "IntegerArray" | "FloatingArray" | "BooleanArray":
            return np.where(value(state["_mask"]), np.array(None), value(state["_data"]))
        case "ArrowStringArray" | "ArrowStringArrayNumpySemantics" | "ArrowExtensionArray":
            return value(state.get("_pa_array") or state["_data"])
        case "_restore_array" if args[0][0].args[0] in _ARROW_TEXT:
            kind, length, _, offset, buffers = args[0][:5]
            buffers = [None if each is None else pa.py_buffer(value(each)) for each in buffers]
            array = pa.Array.from_buffers(_ARROW_TEXT[kind.args[0]], length, buffers, -1, offset)
            array.validate(full=True)
            return array.to_pylist()
    raise WmoccError(f"It holds a {call.name[:60]}, which is not read. Save its table as parquet.")


def item(call: Any) -> Any:
    """As `value`, for one cell of a column. pandas' NA is pickled as a bare name."""
    if isinstance(call, type):
        return None
    found = value(call)
    if isinstance(found, np.ndarray) and found.dtype == object:
        found = found.tolist()
    if isinstance(found, list) and found and isinstance(found[0], Call):
        return [item(each) for each in found]
    return found


def decoded(categories: Any, codes: Any) -> list[Any]:
    names = [*value(categories), None]  # code -1 is a missing value
    return [names[code] for code in value(codes)]


def _array(data: Any, dtype: Call, shape: Any, order: Any) -> np.ndarray:
    """Only plain types are built from bytes, so that no bytes are ever taken for a pointer."""
    code = dtype.args[0]
    if code[0] == "O":
        return np.fromiter(data, object, len(data)).reshape(shape)
    if code == "M8":
        code += f"[{text(value(dtype.state[-1][1][0]))}]"
    elif code[0] not in "biufSU" or not code[1:].isdigit():
        raise WmoccError(f"It holds an array of type {code[:20]}. Use numbers or text.")
    data = data.encode("latin1") if isinstance(data, str) else value(data)  # Python 2's bytes
    if not len(data):
        return np.empty(0, np.uint8).reshape(shape) if 0 in shape else np.array("")
    swapped = ">" if dtype.state[1] == ">" else "<"
    return np.frombuffer(data, swapped + code).reshape(shape, order=order)
