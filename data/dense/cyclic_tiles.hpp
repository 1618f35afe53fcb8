#pragma once

#include "data/dense/cyclic_order.hpp"
#include "data/dense/tiles.hpp"

namespace startile::detail {

/// Collective. Throws InputError unless the description is sound, and each rank's array can hold its entries.
template <Scalar T>
void check_block_cyclic(const Context& context, const BlockCyclic<T>& array);

/// The array's matrix in these orders. If both fit, its tiles are the array itself, and its end waits for their tasks.
/// Otherwise it has tiles of its own on the same grid, which are yet to be filled.
template <Scalar T>
Matrix<T> in_orders(const std::shared_ptr<Context>& context, const BlockCyclic<T>& array, const CyclicOrder& rows,
                    const CyclicOrder& cols);

}  // namespace startile::detail
