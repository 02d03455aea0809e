"""Compiling without launching, and what compilation gives."""

from .compiler import ASTSource, CompiledKernel, LazyDict, compile, make_backend
from .errors import CompilationError

__all__ = ["ASTSource", "CompilationError", "CompiledKernel", "LazyDict", "compile", "make_backend"]
