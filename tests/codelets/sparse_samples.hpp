#pragma once

#include "codelets/halo.hpp"
#include "codelets/ldl_solve.hpp"
#include "codelets/spmv.hpp"
#include "data/ldl_factor.hpp"
#include "data/sparse_blocks.hpp"
#include "tests/codelets/bench.hpp"
#include "tests/sparse.hpp"

namespace startile::detail {

template <Scalar T>
void sample_spmv(Bench<T>& bench, int n) {
  for (const test::Shape shape : {test::Shape::banded, test::Shape::clustered, test::Shape::scattered}) {
    const Csr<T> csr = test::random_sparse<T>(2 * n, shape).template rows<T>(0, 2 * n);
    const HalfBlock<T> a = pack_lower(RowBlock<T>(csr, 0, 2 * n));
    const std::array in{bench.random(2 * n), bench.poisoned(2 * n)};
    const Tile<Terms> terms = bench.record(Terms{{NAN, NAN, NAN}});
    submit<T>(spmv_codelet(), a.format, bench.array(a.starts), bench.array(a.offsets), bench.array(a.values), in[0],
              in[1], terms);
    bench.note(in[1]);
    bench.note(terms);
  }
}

template <Scalar T>
void sample_spmv_coupling(Bench<T>& bench, int n) {
  const Csr<T> csr = test::random_sparse<T>(3 * n, test::Shape::scattered).template rows<T>(0, n);
  const Coupling<T> a = find_couplings(RowBlock<T>(csr, 0, n), Axis(3 * n, n), true).at(0);
  const std::array in{bench.random(n), bench.random(n), bench.random(n), bench.random(n), bench.random(n)};
  const Tile<Terms> terms = bench.record(Terms{{100, 0, 0}});
  submit<T>(spmv_coupling_codelet(), {}, bench.array(a.rows), bench.array(a.places), bench.array(a.values),
            std::span(in).first(a.sources.size()), in[3], in[4], terms);
  bench.note(in[4]);
  bench.note(terms);
}

template <Scalar T>
void sample_pick(Bench<T>& bench, int n) {
  const std::array in{bench.random(n), bench.poisoned(3)};
  submit<T>(pick_codelet(), {}, bench.array(std::vector{0, n / 2, n - 1}), in[0], in[1]);
  bench.note(in[1]);
}

template <Scalar T>
void sample_ldl_solve(Bench<T>& bench, int n) {
  const Csr<T> csr = test::random_sparse<T>(n, test::Shape::scattered).template rows<T>(0, n);
  const LdlFactor<T> factor = incomplete_cholesky(lower_triangle(RowBlock<T>(csr, 0, n)));
  const LowerTriangle<T>& l = factor.lower;
  const std::array in{bench.random(n), bench.poisoned(n)};
  submit<T>(ldl_solve_codelet(), {}, bench.array(l.starts), bench.array(l.columns), bench.array(l.values),
            bench.array(l.diagonal), bench.array(factor.order), bench.array(factor.level_ends), in[0], in[1]);
  bench.note(in[1]);
}

}  // namespace startile::detail
