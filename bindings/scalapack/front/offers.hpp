// Each routine's arguments as a Call. The functions return whether Startile has made it.
#pragma once

#include <tuple>
#include <utility>

#include "bindings/scalapack/front/decision.hpp"

namespace startile::scalapack {

template <class T>
constexpr bool is_complex = !std::is_floating_point_v<T>;

/// Calls read(call, arguments) only if an m × k by k × n product of this routine's kind is worth taking.
template <Scalar T, class Read>
bool offer(Routine routine, const Given<T>& a, int m, int n, int k, const Read& read) {
  Work work{routine, m, n, k, sizeof(T) * (is_complex<T> ? 2 : 1) / 8.0};
  const std::optional<ProcessGrid> grid = grid_of(a.context());
  if (!grid || !is_worth_taking(work, *grid)) return false;  // on every rank, with no message
  Arguments arguments(*grid);
  Call<T> call{routine};
  read(call, arguments);
  work.suits_scalapack = suits_scalapack(call, *grid);
  arguments.require(is_worth_taking(work, *grid));
  return take_together(*grid, work, arguments, call);
}

template <Scalar T>
BlockCyclic<T> read_factor(Arguments& arguments, const Given<T>& given, Op op, int rows, int cols) {
  if (op != Op::none) std::swap(rows, cols);
  return arguments.matrix(given, rows, cols, Arguments::read_by_pblas);
}

template <Scalar T>
bool offer_gemm(char trans_a, char trans_b, int m, int n, int k, T alpha, Given<T> a, Given<T> b, T beta, Given<T> c) {
  return offer(Routine::gemm, a, m, n, k, [&](Call<T>& call, Arguments& arguments) {
    call.op_a = arguments.option<Op>(trans_a, "NTC");
    call.op_b = arguments.option<Op>(trans_b, "NTC");
    std::tie(call.alpha, call.beta) = std::pair{alpha, beta};
    call.a = read_factor(arguments, a, call.op_a, m, k);
    call.b = read_factor(arguments, b, call.op_b, k, n);
    call.c = arguments.matrix(c, m, n, Arguments::written_by_pblas);
  });
}

template <Scalar T>
bool offer_update(Routine routine, char uplo, char trans, int n, int k, T alpha, Given<T> a, T beta, Given<T> c) {
  return offer(routine, a, n, n, k, [&](Call<T>& call, Arguments& arguments) {
    call.triangle = arguments.option<Triangle>(uplo, "LU");
    call.op_a = arguments.option<Op>(trans, "NTC");
    arguments.require(!is_complex<T> || call.op_a != (routine == Routine::herk ? Op::transpose : Op::adjoint));
    std::tie(call.alpha, call.beta) = std::pair{alpha, beta};
    call.a = read_factor(arguments, a, call.op_a, n, k);
    call.c = arguments.matrix(c, n, n, Arguments::written_by_pblas);
  });
}

template <Scalar T>
bool offer_trsm(char side, char uplo, char trans, char diag, int m, int n, T alpha, Given<T> a, Given<T> b) {
  const int order = side == 'L' || side == 'l' ? m : n;
  return offer(Routine::trsm, a, m, n, order, [&](Call<T>& call, Arguments& arguments) {
    call.side = arguments.option<Side>(side, "LR");
    call.triangle = arguments.option<Triangle>(uplo, "LU");
    call.op_a = arguments.option<Op>(trans, "NTC");
    call.diagonal = arguments.option<Diagonal>(diag, "NU");
    call.alpha = alpha;
    call.a = arguments.matrix(a, order, order, Arguments::read_by_pblas);
    call.b = arguments.matrix(b, m, n, Arguments::written_by_pblas);
  });
}

/// For the factorisations and their solves. `letter` is Cholesky's triangle, or LU's transposition.
template <Scalar T>
bool offer_factors(Routine routine, char letter, int m, int n, Given<T> a, int* pivots, int* info, int columns = 0,
                   Given<T> b = {}) {
  const bool only_solves = routine == Routine::potrs || routine == Routine::getrs;
  const int width = only_solves ? columns : std::max(n, columns);
  return offer(routine, a, m, width, std::min(m, n), [&](Call<T>& call, Arguments& arguments) {
    if (routine < Routine::getrf) {
      call.triangle = arguments.option<Triangle>(letter, "LU");
    } else {
      call.op_a = arguments.option<Op>(letter, "NTC");
    }
    call.a = arguments.matrix(a, m, n, Arguments::factors);
    if (b.descriptor != nullptr) call.b = arguments.beside(call.a, b, columns);
    std::tie(call.pivots, call.info) = std::pair{pivots, info};
  });
}

}  // namespace startile::scalapack
