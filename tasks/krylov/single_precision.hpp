// Mixed precision: cycles in single precision, corrected by residuals in double.
#pragma once

#include "codelets/vector/precision.hpp"
#include "config/message.hpp"
#include "tasks/krylov/system.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {

/// A system for `scale` A, rounded to single precision.
template <Scalar T>
struct SingleSystem {
  double scale = 1;
  /// What a dense system refers to.
  std::optional<Matrix<Single<T>>> matrix{};
  System<Single<T>> system{};
  /// For reports: some column had to go on in double precision.
  bool fell_short = false;
};

template <Scalar T>
void check_mixed_precision() {
  if (std::is_same_v<T, Single<T>>) refuse("mixed precision needs f64 or c128, not {}", name_of(scalar_type<T>));
}

/// Submits to = factor · from, for tiles of one owner.
template <Scalar From, Scalar To>
void convert_tile(double factor, const Tile<From>& from, const Tile<To>& to) {
  if constexpr (std::is_same_v<To, Single<From>>) {
    submit<From>(to_single_codelet(), {factor}, Tile<float>(), from, to);
  } else {
    submit<To>(from_single_codelet(), {factor}, from, to);
  }
}

/// The same for vectors that are cut and spread alike.
template <Scalar From, Scalar To>
void convert_vector(double factor, const Matrix<From>& from, Matrix<To>& to) {
  to.tiles().write_each_local([&](Index i, Index j) { convert_tile(factor, from.tiles()(i, j), to.tiles()(i, j)); });
}

}  // namespace startile::detail
