// Startile's public interface. Whatever lives in startile::detail may change in any release.
#pragma once

#include "startile/codelets/implementations.hpp"
#include "startile/config/error.hpp"
#include "startile/config/runtime.hpp"
#include "startile/config/scalar.hpp"
#include "startile/data/matrix.hpp"
#include "startile/data/sparse_matrix.hpp"
#include "startile/tasks/cg.hpp"
#include "startile/tasks/cholesky.hpp"
#include "startile/tasks/codelet.hpp"
#include "startile/tasks/files.hpp"
#include "startile/tasks/gemm.hpp"
#include "startile/tasks/generate.hpp"
#include "startile/tasks/least_squares.hpp"
#include "startile/tasks/multiply.hpp"
#include "startile/tasks/operator.hpp"
#include "startile/tasks/vectors.hpp"
