#include "codelets/least_squares/small_cgls.hpp"

#include "codelets/krylov/cg_vectors.hpp"
#include "codelets/least_squares/normal_product.hpp"
#include "codelets/registry/registry.hpp"
#include "codelets/vector/combine.hpp"
#include "codelets/vector/dot.hpp"
#include "config/huge_pages.hpp"

namespace startile::detail {
namespace {

/// The operations of solve_small, as calls of the kernels that the tiled solver's tasks would run.
template <class T>
class KernelOps {
 public:
  KernelOps(std::string_view implementation, In<T> panel)
      : panel_(panel),
        stride_(ceil_div(panel.rows, 16) * 16),
        vectors_(small_vectors * stride_),
        combine_(kernel_named<T>(combine_codelet(), implementation)),
        dot_(kernel_named<T>(dot_codelet(), implementation)),
        direction_(kernel_named<T>(cg_direction_codelet(), implementation)),
        normal_(kernel_named<T>(normal_product_codelet(), implementation)) {}

  T* vector(int k) { return &vectors_[k * stride_]; }

  void combine(Real<T> a, const T* x, Real<T> b, T* y) const {
    Many<T> terms;
    terms.count = a != 0 ? 1 : 0;
    terms.items[0] = whole(x);
    combine_({a, b}, terms, {whole(y)});
  }

  double dot(const T* x, const T* y) const {
    Terms terms;
    dot_({}, {whole(x)}, {whole(y)}, {{&terms, 1, 1, 1}});
    return terms.value[0];
  }

  void direction(const CgState& state, const T* r, T* p, T* x) const {
    direction_({}, {{&state, 1, 1, 1}}, {whole(r)}, {}, {whole(p)}, {whole(x)});
  }

  double normal(const T* x, const T* b, T* t) const {
    Terms terms;
    normal_({}, panel_, {whole(x)}, {{b, panel_.cols, 1, panel_.cols}}, {whole(t)}, {{&terms, 1, 1, 1}});
    return terms.value[0];
  }

  void store(Real<T> a, const T* x, T* y) const { combine(a, x, 0, y); }

 private:
  template <class U>
  [[nodiscard]] Block<U> whole(U* data) const {
    return {data, panel_.rows, 1, panel_.rows};
  }

  In<T> panel_;
  Index stride_;
  Buffer<T> vectors_;
  Combine<T>* combine_;
  Dot<T>* dot_;
  CgDirection<T>* direction_;
  NormalProduct<T>* normal_;
};

template <class T>
void solve_columns(KernelOps<T> ops, const SmallArguments& arguments, In<T> b, InOut<T> x,
                   Out<ColumnOutcome> outcomes) {
  for (int j = 0; j < x.cols; ++j) outcomes[j] = solve_small(ops, arguments, &b(0, j), &x(0, j));
}

template <class T>
void small_cgls_simd(const SmallArguments& arguments, In<T> panel, In<T> b, InOut<T> x, Out<ColumnOutcome> outcomes) {
  solve_columns<T>({"simd", panel}, arguments, b, x, outcomes);
}

template <class T>
void small_cgls_reference(const SmallArguments& arguments, In<T> panel, In<T> b, InOut<T> x,
                          Out<ColumnOutcome> outcomes) {
  solve_columns<T>({"reference", panel}, arguments, b, x, outcomes);
}

STARTILE_IMPLEMENT(small_cgls, simd, cpu, STARTILE_KERNELS(small_cgls_simd));
STARTILE_IMPLEMENT(small_cgls, reference, cpu, STARTILE_KERNELS(small_cgls_reference));

}  // namespace
}  // namespace startile::detail
