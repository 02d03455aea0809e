/* The whole public API of Tilewright. */
#ifndef TILEWRIGHT_TILEWRIGHT_H
#define TILEWRIGHT_TILEWRIGHT_H

#include <tilewright/args.h>
#include <tilewright/array.h>
#include <tilewright/blas.h>
#include <tilewright/creation.h>
#include <tilewright/debug.h>
#include <tilewright/derivative.h>
#include <tilewright/device.h>
#include <tilewright/exchange.h>
#include <tilewright/export.h>
#include <tilewright/expression.h>
#include <tilewright/fft.h>
#include <tilewright/host.h>
#include <tilewright/indexing.h>
#include <tilewright/installation.h>
#include <tilewright/joining.h>
#include <tilewright/kernel.h>
#include <tilewright/linalg.h>
#include <tilewright/memory.h>
#include <tilewright/module.h>
#include <tilewright/nn.h>
#include <tilewright/operations.h>
#include <tilewright/precompiled.h>
#include <tilewright/products.h>
#include <tilewright/profile.h>
#include <tilewright/random.h>
#include <tilewright/sorting.h>
#include <tilewright/sparse.h>
#include <tilewright/stream.h>
#include <tilewright/tape.h>
#include <tilewright/tensor.h>
#include <tilewright/types.h>

#endif
