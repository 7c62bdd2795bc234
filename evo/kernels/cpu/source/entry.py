"""Write the function through which Python calls a kernel.

Numba's own wrapper needs Numba to be imported. This one needs only Python's C API and the C
library, so its machine code can be loaded alone.
"""

from itertools import count
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from ..launching import ENTRY

_POINTER, _INT, _WORD = cgutils.voidptr_t, ir.IntType(32), cgutils.intp_t
# The header of any Python object, whose last word points to its type.
_HEAD = ir.ArrayType(_POINTER, object.__basicsize__ // 8)
# NumPy's PyArrayObject_fields, which are part of its stable ABI.
_SHAPE = _WORD.as_pointer()
_ARRAY = ir.LiteralStructType([_HEAD, _POINTER, _INT, _SHAPE, _SHAPE, _POINTER, _POINTER, _INT])
_C_CONTIGUOUS = 1

# The two functions of Numba's runtime that a kernel needs to allocate arrays. An allocation starts
# with Numba's MemInfo, in which word 0 is the reference count and word 3 points to the data. The
# data is aligned to a cache line.
ALLOCATOR = """
declare i8* @malloc(i64)
declare void @free(i8*)

define i8* @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment) noinline {
    %total = add i64 %size, 128
    %block = call i8* @malloc(i64 %total)
    %failed = icmp eq i8* %block, null
    br i1 %failed, label %done, label %fill
fill:
    %references = bitcast i8* %block to i64*
    store i64 1, i64* %references
    %address = ptrtoint i8* %block to i64
    %beyond = add i64 %address, 127
    %aligned = and i64 %beyond, -64
    %data = getelementptr i64, i64* %references, i64 3
    store i64 %aligned, i64* %data
    br label %done
done:
    ret i8* %block
}

define void @NRT_MemInfo_call_dtor(i8* %block) noinline {
    call void @free(i8* %block)
    ret void
}
"""


def entry_module(compiled: Any) -> Any:
    """Return a module with `entry(arguments, types)`, which calls a function that Numba compiled.

    Both parameters are tuples, and `types` is what `launching._types_in` lists. The entry returns
    the kernel's integer, or a pickled exception, or None if the arguments do not have those types.
    """
    context, signature = compiled.target_context, compiled.signature
    module = context.create_module(ENTRY)
    entry = ir.Function(module, ir.FunctionType(_POINTER, [_POINTER, _POINTER]), ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())
    python = context.get_python_api(builder)
    reader = _ArgumentReader(context, builder, entry.args[1])
    packed = reader.read(types.Tuple(signature.args), entry.args[0])

    thread = python.save_thread()
    status, result = context.call_conv.call_function(
        builder,
        context.declare_function(module, compiled.fndesc),
        *(signature.return_type, signature.args, cgutils.unpack_tuple(builder, packed)),
        attrs=("noinline",),
    )
    python.restore_thread(thread)

    with cgutils.if_unlikely(builder, status.is_error):
        pickled, size, *_ = cgutils.unpack_tuple(builder, builder.load(status.excinfoptr), 2)
        builder.ret(python.bytes_from_string_and_size(pickled, builder.zext(size, _WORD)))
    builder.ret(
        python.long_from_ssize_t(result if signature.return_type == types.intp else _WORD(0))
    )
    return module


class _ArgumentReader:
    """Emits code that turns Python objects into Numba's values, or returns None from the entry."""

    def __init__(self, context: Any, builder: Any, expected: Any) -> None:
        self._context, self._builder, self._expected = context, builder, expected
        self._python, self._places = context.get_python_api(builder), count()
        body, self._mismatch = builder.block, builder.append_basic_block("mismatch")
        builder.position_at_end(self._mismatch)
        self._python.return_none()
        builder.position_at_end(body)

    def read(self, kind: Any, given: Any) -> Any:
        builder, python = self._builder, self._python
        head = builder.load(builder.bitcast(given, _HEAD.as_pointer()))
        self._require(builder.extract_value(head, _HEAD.count - 1), self._next_type())
        if isinstance(kind, types.Array):
            return self._array(kind, given)
        if isinstance(kind, types.BaseTuple):
            self._require(python.tuple_size(given), _WORD(len(kind)))
            items = [self.read(own, python.tuple_getitem(given, n)) for n, own in enumerate(kind)]
            return self._context.make_tuple(builder, kind, items)
        if isinstance(kind, types.Float):
            value, wide = python.float_as_double(given), types.float64
        elif isinstance(kind, types.Boolean):
            value, wide = python.object_istrue(given), types.int32
        elif isinstance(kind, types.Integer):
            as_word = ir.FunctionType(ir.IntType(64), [_POINTER])
            convert = cgutils.get_or_insert_function(
                builder.module, as_word, "PyLong_AsUnsignedLongLongMask"
            )
            value, wide = builder.call(convert, [given]), types.int64
        else:
            raise TypeError(f"a kernel cannot take a {kind}")
        return self._context.cast(builder, value, wide, kind)

    def _array(self, kind: Any, given: Any) -> Any:
        context, builder = self._context, self._builder
        fields = builder.load(builder.bitcast(given, _ARRAY.as_pointer()))
        _, data, axes, shape, strides, _, dtype, flags = cgutils.unpack_tuple(builder, fields)
        self._require(dtype, self._next_type())
        self._require(axes, _INT(kind.ndim))
        self._require(builder.and_(flags, _INT(_C_CONTIGUOUS)), _INT(int(kind.layout == "C")))

        def for_each_axis(sizes: Any) -> list[Any]:
            return [builder.load(builder.gep(sizes, [_WORD(axis)])) for axis in range(kind.ndim)]

        array = context.make_array(kind)(context, builder)
        populate_array(
            array,
            data=builder.bitcast(data, array.data.type),
            shape=for_each_axis(shape),
            strides=for_each_axis(strides),
            itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
            meminfo=None,  # the caller holds the array, so nothing need count references to it
        )
        return array._getvalue()

    def _next_type(self) -> Any:
        return self._python.tuple_getitem(self._expected, next(self._places))

    def _require(self, found: Any, wanted: Any) -> None:
        builder, matched = self._builder, self._builder.append_basic_block()
        builder.cbranch(builder.icmp_unsigned("==", found, wanted), matched, self._mismatch)
        builder.position_at_end(matched)
