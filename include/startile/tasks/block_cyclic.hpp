// Operations on a caller's block-cyclic arrays. Matrix::wrap needs the blocks to be the tiles; these take any blocks.
// All are collective, and return once they are done with the caller's arrays.
// They throw InputError for a bad description and SystemError for lack of memory, before they change anything.
// A task's error comes with the next wait.
#pragma once

#include <optional>
#include <type_traits>

#include "startile/config/triangle.hpp"
#include "startile/data/block_cyclic.hpp"
#include "startile/data/matrix.hpp"

namespace startile {

/// y = x. With a triangle, the entries outside it are neither read nor written.
template <Scalar T>
void copy(const BlockCyclic<T>& x, Matrix<T>& y, std::optional<Triangle> triangle = std::nullopt);

template <Scalar T>
void copy(const Matrix<T>& x, const BlockCyclic<T>& y, std::optional<Triangle> triangle = std::nullopt);

/// A copy that takes little more than half the memory, for work that overwrites the whole array. Its other tiles lie in
/// the array, which holds nothing of use until give_back.
template <Scalar T>
[[nodiscard]] Matrix<T> borrow(const Runtime& runtime, const BlockCyclic<T>& array, const Layout& layout);

/// Ends a borrowed matrix, and puts its entries into the array that it came from. It throws a task's error.
template <Scalar T>
void give_back(Matrix<T> matrix, const BlockCyclic<T>& array);

/// c = alpha op_a(a) op_b(b) + beta c, where c shares no entry with a or b. With beta = 0, c is not read.
/// It multiplies as many operands as it can where they lie, so the last bits depend on their layouts.
/// A `tile` of 0 is chosen.
template <Scalar T>
void gemm(const Runtime& runtime, std::type_identity_t<T> alpha, const BlockCyclic<T>& a, Op op_a,
          const BlockCyclic<T>& b, Op op_b, std::type_identity_t<T> beta, const BlockCyclic<T>& c, Index tile = 0);

}  // namespace startile
