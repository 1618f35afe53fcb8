#include "tasks/dense/strassen.hpp"

#include <map>

#include "codelets/dense/gemm.hpp"
#include "codelets/vector/combine.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

/// A rectangle of a view's tiles.
template <class T>
struct Patch {
  TileView<T> view;
  Index top;
  Index left;
  Index rows;
  Index cols;

  Tile<T> operator()(Index i, Index j) const { return view(top + i, left + j); }
  [[nodiscard]] Patch part(Index down, Index across, Index height, Index width) const {
    return {view, top + down, left + across, height, width};
  }
  [[nodiscard]] std::array<Patch, 4> quarters() const {
    const auto quarter = [&](Index i, Index j) { return part(i * rows / 2, j * cols / 2, rows / 2, cols / 2); };
    return {quarter(0, 0), quarter(0, 1), quarter(1, 0), quarter(1, 1)};
  }
};

template <Scalar T>
void multiply_patches(T alpha, const Patch<T>& a, const Patch<T>& b, T beta, const Patch<T>& c) {
  for (Index k = 0; k < a.cols; ++k) {
    const T old = k == 0 ? beta : T(1);
    for (Index j = 0; j < c.cols; ++j) {
      for (Index i = 0; i < c.rows; ++i) {
        submit<T>(gemm_codelet(), {alpha, old, a(i, k).op, b(k, j).op}, a(i, k), b(k, j),
                  c(i, j).overwritten_if(old == T(0)));
      }
      b(k, j).drop_copies();
    }
    for (Index i = 0; i < c.rows; ++i) a(i, k).drop_copies();
  }
}

/// One task for each tile of y = beta y + x[0] ± x[1].
template <Scalar T>
void sum_patches(const CombineArguments<T>& how, const Patch<T>& y, std::initializer_list<Patch<T>> x) {
  std::vector<Tile<T>> terms;
  for (Index j = 0; j < y.cols; ++j) {
    for (Index i = 0; i < y.rows; ++i) {
      terms.clear();
      for (const Patch<T>& patch : x) terms.push_back(patch(i, j));
      submit<T>(combine_codelet(), how, terms, y(i, j).overwritten_if(how.beta == T(0)));
      for (const Tile<T>& term : terms) term.drop_copies();
    }
  }
}

template <Scalar T>
class Winograd {
 public:
  void multiply(int levels, T alpha, const Patch<T>& a, const Patch<T>& b, T beta, const Patch<T>& c) {
    if (levels == 0) return multiply_patches(alpha, a, b, beta, c);
    if (beta == T(0)) return overwrite(levels, alpha, a, b, c);
    const Patch<T> product = spare(levels, 'P', c);
    overwrite(levels, alpha, a, b, product);
    sum_patches<T>({1, beta}, c, {product});
  }

 private:
  /// Four products land in C's own quarters, and the other three are added there by gemm itself. Each factor has two
  /// buffers for its sums, so that one product can run while the next is prepared.
  void overwrite(int levels, T alpha, const Patch<T>& a, const Patch<T>& b, const Patch<T>& c) {
    const auto [a11, a12, a21, a22] = a.quarters();
    const auto [b11, b12, b21, b22] = b.quarters();
    const auto [c11, c12, c21, c22] = c.quarters();
    const Patch<T> s = spare(levels, 's', a11);
    const Patch<T> u = spare(levels, 'u', a11);
    const Patch<T> t = spare(levels, 't', b11);
    const Patch<T> v = spare(levels, 'v', b11);
    const CombineArguments<T> sum{1, 0};
    const CombineArguments<T> difference{1, 0, true};
    const CombineArguments<T> add{1, 1};

    sum_patches(difference, s, {a11, a21});
    sum_patches(difference, t, {b22, b12});
    multiply(levels - 1, alpha, s, t, 0, c21);
    sum_patches(sum, u, {a21, a22});
    sum_patches(difference, v, {b12, b11});
    multiply(levels - 1, alpha, u, v, 0, c22);
    multiply(levels - 1, alpha, a11, b11, 0, c11);
    sum_patches(difference, s, {u, a11});
    sum_patches(difference, t, {b22, v});
    multiply(levels - 1, alpha, s, t, 0, c12);
    sum_patches(difference, u, {a12, s});
    sum_patches(difference, v, {b21, t});

    sum_patches(add, c12, {c11});
    multiply(levels - 1, alpha, a12, b21, 1, c11);
    sum_patches(add, c21, {c12});
    sum_patches(add, c12, {c22});
    sum_patches(add, c22, {c21});
    multiply(levels - 1, alpha, u, b22, 1, c12);
    multiply(levels - 1, alpha, a22, v, 1, c21);
  }

  /// A buffer with the shape, orientation and owners of `like`. It is made once for each level, and so stays warm.
  Patch<T> spare(int levels, char name, const Patch<T>& like) {
    const Tile<T> corner = like(0, 0);
    const auto [rows, cols] = corner.op == Op::none ? std::pair{like.rows, like.cols} : std::pair{like.cols, like.rows};
    const Index height = corner.store->rows().longest();
    const Index width = corner.store->cols().longest();
    const auto owner = [corner](Index i, Index j) { return corner.store->owner(corner.i + i, corner.j + j); };
    const Tiling tiling{Axis(rows * height, height), Axis(cols * width, width), owner};
    Tiles<T>& tiles = spares_.try_emplace({levels, name}, corner.store->shared_context(), tiling).first->second;
    return {TileView<T>(tiles, corner.op), 0, 0, like.rows, like.cols};
  }

  std::map<std::pair<int, char>, Tiles<T>> spares_;
};

/// The leading tiles that are as long as the longest.
Index whole_tiles(const Axis& axis) {
  Index count = 0;
  while (count < axis.count() && axis.extent(count) == axis.longest()) ++count;
  return count;
}

}  // namespace

int strassen_levels(const Axis& m, const Axis& n, const Axis& k) {
  if (std::min({m.size(), n.size(), k.size()}) == 0) return 0;
  const Index least = std::min({whole_tiles(m), whole_tiles(n), whole_tiles(k)});
  return least >= 4 ? 2 : least >= 2 ? 1 : 0;
}

template <Scalar T>
void strassen(T alpha, const TileView<T>& a, const TileView<T>& b, T beta, Tiles<T>& c) {
  const auto all_of = [](const TileView<T>& view) {
    return Patch<T>{view, 0, 0, view.rows().count(), view.cols().count()};
  };
  const Patch<T> left = all_of(a);
  const Patch<T> right = all_of(b);
  const Patch<T> result = all_of(TileView<T>(c));
  const int levels = strassen_levels(a.rows(), b.cols(), a.cols());
  const auto halvable = [levels](const Axis& axis) { return whole_tiles(axis) >> levels << levels; };
  const Index m = halvable(a.rows());
  const Index n = halvable(b.cols());
  const Index k = halvable(a.cols());
  const Patch<T> core = result.part(0, 0, m, n);
  Winograd<T>().multiply(levels, alpha, left.part(0, 0, m, k), right.part(0, 0, k, n), beta, core);
  multiply_patches<T>(alpha, left.part(0, k, m, left.cols - k), right.part(k, 0, right.rows - k, n), 1, core);
  multiply_patches(alpha, left.part(m, 0, left.rows - m, left.cols), right, beta,
                   result.part(m, 0, result.rows - m, result.cols));
  multiply_patches(alpha, left.part(0, 0, m, left.cols), right.part(0, n, right.rows, right.cols - n), beta,
                   result.part(0, n, m, result.cols - n));
}

#define INSTANTIATE(T) template void strassen(T, const TileView<T>&, const TileView<T>&, T, Tiles<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
