"""Importing this fails, so that libraries which try Gluon first fall back to plain kernels."""

raise ModuleNotFoundError(
    "Tilewright does not support Gluon, whose kernels spell out the layouts of one GPU; use the "
    "library's triton.language kernels, or run this program with Triton itself",
    name="triton.experimental.gluon",
)
