// A column of ones before a matrix's own, for the constant term of a fit.
#pragma once

#include <memory>

#include "data/io/entry_reader.hpp"

namespace startile::detail {

MatrixInfo with_intercept(MatrixInfo info);

std::unique_ptr<EntryReader> with_intercept(const Communicator& ranks, std::shared_ptr<const EntryReader> matrix);

}  // namespace startile::detail
