"""A kernel reads Python's objects while compiling, and recompiles when one of them changes."""

import collections
import types

import numpy as np
import pytest

import tilewright as triton
import tilewright.language as tl

VALUE = tl.constexpr(1)
UNUSED = 0


def result(kernel):
    out = np.zeros(1, np.float32)
    kernel[(1,)](out)
    return out[0]


def variant(kernel):
    return kernel[(1,)](np.zeros(1, np.float32))


@triton.jit
def read_value():
    return VALUE


@triton.jit
def store_value(out):
    tl.store(out, read_value())


def test_global_of_a_callee(monkeypatch):
    assert result(store_value) == 1
    monkeypatch.setitem(globals(), "VALUE", tl.constexpr(2))
    assert result(store_value) == 2
    VALUE.value = 3
    assert result(store_value) == 3
    monkeypatch.delitem(globals(), "VALUE")
    with pytest.raises(triton.CompilationError, match="VALUE"):
        result(store_value)
    monkeypatch.setitem(globals(), "VALUE", 4.5)
    assert result(store_value) == 4.5


def test_unread_or_equal_globals_do_not_recompile(monkeypatch):
    before = variant(store_value)
    monkeypatch.setitem(globals(), "UNUSED", 1)
    monkeypatch.setitem(globals(), "VALUE", tl.constexpr(1))
    assert variant(store_value) is before


def test_closure_cell():
    @triton.jit
    def kernel(out):
        tl.store(out, value)

    with pytest.raises(triton.CompilationError, match="value"):
        result(kernel)
    for value in (0.0, -0.0, 5):
        assert result(kernel).tobytes() == np.float32(value).tobytes()


def test_attributes_and_containers():
    module = types.ModuleType("settings")
    module.nested = types.SimpleNamespace(items=[1], table={"key": 10})

    @triton.jit
    def kernel(out):
        extra: tl.constexpr = 100 if hasattr(module, "extra") else 0
        tl.store(out, module.nested.items[0] + module.nested.table["key"] + extra)

    assert result(kernel) == 11
    module.nested.items[0] = 2
    assert result(kernel) == 12
    module.nested.table["key"] = 20
    assert result(kernel) == 22
    module.extra = None
    assert result(kernel) == 122
    module.nested = types.SimpleNamespace(items=(3,), table={"key": 30})
    assert result(kernel) == 133


def test_properties_and_methods_recompile_only_on_a_change():
    class Settings:
        fresh = property(lambda self: types.SimpleNamespace(value=2))

        def method(self):
            return self.factor

    settings = Settings()
    settings.factor = 3

    @triton.jit
    def kernel(out):
        tl.store(out, settings.fresh.value * settings.method())

    assert result(kernel) == 6
    assert variant(kernel) is variant(kernel)
    settings.factor = 4
    assert result(kernel) == 8


def test_builtins_are_known_by_identity(monkeypatch):
    minimum = tl.maximum

    @triton.jit
    def kernel(out):
        tl.store(out, minimum(tl.load(out), 4.0) + max(10, 20))

    assert result(kernel) == 24
    monkeypatch.setitem(globals(), "max", min)
    assert result(kernel) == 14


def test_replaced_source_of_a_callee():
    @triton.jit
    def callee():
        return 1

    @triton.jit
    def kernel(out):
        tl.store(out, callee())

    key = kernel.cache_key
    assert result(kernel) == 1
    assert callee.src == "def callee():\n    return 1\n"
    callee._unsafe_update_src(callee.src.replace("1", "2"))
    assert result(kernel) == 2
    kernel.hash = None
    assert kernel.cache_key != key


def test_what_a_constexpr_function_reads(monkeypatch):
    @triton.constexpr_function
    def scaled(x):
        return x * VALUE + offset

    @triton.jit
    def kernel(out):
        tl.store(out, scaled(10))

    offset = 0
    assert result(kernel) == 10
    monkeypatch.setitem(globals(), "VALUE", 2)
    assert result(kernel) == 20
    offset = 5
    assert result(kernel) == 25


def test_values_cross_to_python_and_back():
    Pair = collections.namedtuple("Pair", "first second")
    seen = []

    @triton.constexpr_function
    def echo(*args, **kwargs):
        seen.extend([args[1:], kwargs])
        return args[0]

    @triton.jit
    def kernel(out):
        pair = echo(Pair(out, 7), -(1 << 70), out.dtype, (None, 0.5, "é"), tl.exp, key=tl.int8)
        tl.store(pair.first, pair.second)

    assert result(kernel) == 7
    args = (-(1 << 70), tl.pointer_type(tl.float32), (None, 0.5, "é"), tl.exp)
    assert seen == [args, {"key": tl.int8}]


def test_a_tensor_cannot_outlive_its_compilation():
    kept = []
    keep = triton.constexpr_function(lambda x: kept.append(x) or kept[0])

    @triton.jit
    def kernel(out):
        tl.store(keep(out), 1)

    assert result(kernel) == 1
    with pytest.raises(triton.CompilationError, match="cannot be used in another"):
        kernel[(1,)](np.zeros(1, np.int8))


def test_exceptions_from_python():
    @triton.constexpr_function
    def throw():
        raise exception

    @triton.jit
    def kernel(out):
        throw()

    exception = LookupError("no such size")
    with pytest.raises(triton.CompilationError, match="LookupError: no such size") as caught:
        result(kernel)
    assert caught.value.__cause__ is exception
    assert "throw()" in str(caught.value)
    exception = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        result(kernel)


def test_compiling_may_launch_another_kernel():
    inner = triton.jit(store_value.fn)
    measure = triton.constexpr_function(lambda: result(inner))

    @triton.jit
    def kernel(out):
        tl.store(out, measure() + 1)

    assert result(kernel) == 2


class Settings:
    size = 1

    def read(self):
        return self.size


class SlottedSettings:
    __slots__ = ("size",)
    read = Settings.read


@triton.constexpr_function
def size_of(settings):
    return settings.size


def test_a_method_reads_an_attribute_of_its_class(monkeypatch):
    settings = Settings()

    @triton.jit
    def kernel(out):
        tl.store(out, settings.read())

    assert result(kernel) == 1
    assert variant(kernel) is variant(kernel)
    monkeypatch.setattr(Settings, "size", 2)
    assert result(kernel) == 2
    settings.size = 3
    assert result(kernel) == 3


@pytest.mark.parametrize("owner", [type("Derived", (Settings,), {}), SlottedSettings()])
def test_a_function_reads_an_attribute_that_is_in_no_dict(owner):
    @triton.jit
    def kernel(out):
        tl.store(out, size_of(owner))

    for size in (4, 5):
        owner.size = size
        assert result(kernel) == size
    assert variant(kernel) is variant(kernel)


def test_a_dict_argument_changes_in_place():
    @triton.jit
    def kernel(out, SIZES: tl.constexpr):
        tl.store(out, SIZES["x"])

    out, sizes = np.zeros(1, np.float32), {}
    for size in (1, 2, 1):
        sizes["x"] = size
        kernel[(1,)](out, sizes)
        assert out[0] == size


@pytest.mark.parametrize("table", [np.zeros(2, np.int32), collections.UserDict({1: 0})])
def test_an_item_of_any_container_changes(table):
    @triton.jit
    def kernel(out):
        tl.store(out, table[1])

    for item in (6, 7):
        table[1] = item
        assert result(kernel) == item
    assert variant(kernel) is variant(kernel)


def test_python_normalises_names(tmp_path, run_python):
    (tmp_path / "app.py").write_text(
        "import numpy, tilewright, tilewright.language as tl\n"
        "µ = tl.constexpr(3)\n"
        "class Scale: µ = 10\n"
        "@tilewright.jit\n"
        "def offset(µ=100): return µ\n"
        "@tilewright.jit\n"
        "def kernel(out): tl.store(out, µ + Scale.µ + offset())\n"
        "out = numpy.zeros(1, int)\n"
        "kernel[(1,)](out)\n"
        "print(out[0])\n",
        encoding="utf-8",
    )
    done = run_python("app.py")
    assert done.stdout == "113\n", done.stderr
