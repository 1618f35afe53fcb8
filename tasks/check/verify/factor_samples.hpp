// A sample for each codelet of the dense factorisations.
#pragma once

#include "codelets/dense/cholesky.hpp"
#include "codelets/dense/equilibration.hpp"
#include "codelets/dense/lu.hpp"
#include "codelets/dense/qr.hpp"
#include "tasks/check/verify/bench.hpp"

namespace startile::detail {

/// It is close to the identity, and so stays tame when a timing loop applies it over and over.
template <Scalar T>
Tile<T> sample_triangle(Bench<T>& bench, Triangle triangle, int n, int bad_row = -1, Real<T> bad_pivot = 0) {
  return bench.template tile<T>(n, n, [&](Index i, Index j) {
    if (i == j) return i == bad_row ? T(bad_pivot) : T(1);
    return is_within(triangle, i, j) ? bench.scalar() / Real<T>(8 * n) : T(7);
  });
}

/// Either triangle, and then three kinds of bad pivot.
template <Scalar T>
void sample_potrf(Bench<T>& bench, int n, int which) {
  const PotrfArguments form{static_cast<Triangle>(which % 2), static_cast<OtherTriangle>(which / 2 % 2)};
  const Tile<T> a = sample_triangle(bench, form.triangle, n, which < 3 ? -1 : 2 * n / 3,
                                    std::array<Real<T>, 3>{-1, NAN, INFINITY}.at(which % 3));
  const Tile<int> bad_pivot = bench.record(-1);
  bench.run(potrf_codelet(), form, which < 3 ? bench.note(a) : a, bad_pivot);
  bench.note(bad_pivot, [](int found) { return AnyBench::Numbers(1, found); });
  bench.flops = std::pow(n, 3) / 3 * parts<T> * parts<T>;
}

/// Each side, triangle and op, starting with Cholesky's. Some have a unit diagonal, or a single line.
template <Scalar T>
void sample_trsm(Bench<T>& bench, int n, int which) {
  const TrsmArguments form{which < 6 ? Side::right : Side::left, static_cast<Triangle>(which / 3 % 2),
                           static_cast<Op>(2 - which % 3), which % 4 == 3 ? Diagonal::unit : Diagonal::stored};
  const int other = which == 0 ? n : which % 5 == 1 ? 1 : n / 32 + 2;
  bench.run(trsm_codelet(), form, sample_triangle(bench, form.triangle, n, n / 2, which == 0 ? 1 : 2),
            bench.note(form.side == Side::left ? bench.random(n, other) : bench.random(other, n)));
  bench.flops = std::pow(n, 2) * other * parts<T> * parts<T>;
}

template <Scalar T>
void sample_herk(Bench<T>& bench, int n, int which) {
  const int inner = which == 0 ? n : 3;
  const Op mirror = which < 4 ? Op::adjoint : Op::transpose;
  const double imaginary = which < 4 ? 0 : 0.25;
  const HerkArguments form{static_cast<Triangle>(which % 2),
                           which % 5 < 2 ? Op::none : mirror,
                           {which % 4 - 1.5, imaginary},
                           {1 - which / 2.0, imaginary},
                           mirror};
  bench.run(herk_codelet(), form, form.op == Op::none ? bench.random(n, inner) : bench.random(inner, n),
            bench.note(sample_triangle(bench, form.triangle, n)));
  bench.flops = std::pow(n, 2) * inner * parts<T> * parts<T>;
}

/// Each column has one entry that outweighs the rest, so rounding decides no pivot. Tall, and wide.
template <Scalar T>
void sample_getrf(Bench<T>& bench, int n, int which) {
  const PanelArguments size = which == 0 ? PanelArguments{2 * n, n} : PanelArguments{n / 4 + 1, n / 4 + 3};
  const Tile<T> a = bench.template tile<T>(size.rows + 1, size.cols + 1, [&](Index i, Index j) {
    return (i + n / 2) % size.rows == j ? T(1) : bench.scalar() / Real<T>(8 * n);
  });
  const Tile<int> pivots = bench.array(std::vector<int>(std::min(size.rows, size.cols)));
  bench.run(getrf_codelet(), size, bench.note(a), pivots);
  bench.note(pivots);
  bench.flops = 5.0 / 3 * std::pow(n, 3) * parts<T> * parts<T>;
}

/// Every other row has a partner, in one of two tiles or in neither. With and without reordering, forth and back.
template <Scalar T>
void sample_swap_rows(Bench<T>& bench, int n, int which) {
  const auto move = [n](Index row, Index /*j*/) {
    const auto i = static_cast<int>(row);
    return RowMove{(i + n / 3) % n, i % 2 == 0 ? 4 * n - 1 - 3 * i : 0};
  };
  const int cols = which == 0 ? n : 3;
  bench.run(swap_rows_codelet(), {which != 1, which == 2, {n, 3 * n}}, bench.template tile<RowMove>(n, 1, move),
            bench.note(bench.random(n, cols)),
            std::vector{bench.note(bench.random(n, cols)), bench.note(bench.random(n, cols))});
}

/// Tall, and square with a first column that needs no reflector. A heavy diagonal keeps rounding from flipping a sign.
template <Scalar T>
void sample_geqrt(Bench<T>& bench, int n, int which) {
  const PanelArguments size = which == 0 ? PanelArguments{2 * n, n} : PanelArguments{n / 4 + 1, n / 4 + 1};
  const Tile<T> a = bench.template tile<T>(size.rows + 1, size.cols + 1, [&](Index i, Index j) {
    return i == j ? T(2) : j < which ? T(0) : bench.scalar() / std::sqrt(Real<T>(8 * n));
  });
  bench.run(geqrt_codelet(), size, bench.note(a), bench.note(bench.poisoned(size.cols, size.cols)));
  bench.flops = 5 * std::pow(n, 3) * parts<T> * parts<T>;
}

template <Scalar T>
Tile<T> sample_weights(Bench<T>& bench, int n, bool is_given) {
  return is_given ? bench.template tile<T>(n, 1, [&](Index, Index) { return T(2 + bench.number()); }) : Tile<T>();
}

template <Scalar T>
void sample_magnitudes(Bench<T>& bench, int n, int which) {
  const auto output = [&](int count) { return bench.note(bench.array(std::vector<Real<T>>(count, NAN))); };
  bench.run(magnitudes_codelet(), {}, sample_weights(bench, n, which == 0), bench.random(n, n / 2 + 1), output(n),
            output(n / 2 + 1));
}

/// With both weights, and with one of them.
template <Scalar T, bool ToSingle>
void sample_rescale(Bench<T>& bench, int n, int which) {
  using To = std::conditional_t<ToSingle, Single<T>, T>;
  const auto run = [&](auto& codelet) {
    bench.run(codelet, {}, sample_weights(bench, n, which != 1), sample_weights(bench, 3, which != 2),
              bench.random(n, 3), bench.note(bench.template tile<To>(n, 3, [](Index, Index) { return To(NAN); })));
  };
  if constexpr (ToSingle) {
    run(rescale_single_codelet());
  } else {
    run(rescale_codelet());
  }
}

template <Scalar T>
Samples<T> factor_samples() {
  return {{"magnitudes", {sample_magnitudes<T>, 2, 1024, 4096}},
          {"rescale", {sample_rescale<T, false>, 3, 1 << 17, 1 << 22}},
          {"rescale_single", {sample_rescale<T, true>, 3, 1 << 17, 1 << 22}},
          {"geqrt", {sample_geqrt<T>, 2, 256, 2048}},
          {"getrf", {sample_getrf<T>, 2, 256, 2048}},
          {"swap_rows", {sample_swap_rows<T>, 3, 384, 4096}},
          {"herk", {sample_herk<T>, 6, 384, 4096}},
          {"potrf", {sample_potrf<T>, 6, 384, 4096}},
          {"trsm", {sample_trsm<T>, 12, 384, 4096}}};
}

}  // namespace startile::detail
