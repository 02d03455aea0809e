"""Seeded random kernels, checked bit for bit against a NumPy model of the language.

A kernel is source text. Python runs that text over the model (`dtypes`, `tiles`, `memory`,
`model`), which gives the expected memory and refuses whatever the language leaves open. The
generator (`draft`, `expressions`, `addresses`, `statements`) evaluates each piece as it writes it,
and `kernel` replaces the lines that the full run refuses. `harness` runs the same text on
Tilewright, in buffers cut to the elements that the model touched and set against guard pages.

    PYTHONPATH=tests/python python -m random_kernels --count 20000 --jobs 2
    PYTHONPATH=tests/python python -m random_kernels --show 1234 > reproducer.py
"""
