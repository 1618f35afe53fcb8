// LAPACKE, with C++'s complex numbers. A kernel that uses it holds a BlasTurn.
#pragma once

#include <complex>

// NOLINTBEGIN(readability-identifier-naming)
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
// NOLINTEND(readability-identifier-naming)
#include <lapacke.h>
