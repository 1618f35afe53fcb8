#include "data/sparse/node_matrix.hpp"

#include "data/multigrid/galerkin.hpp"
#include "tasks/sparse/sliced_operator.hpp"
#include "tasks/vector/vectors.hpp"
#include "tests/property.hpp"
#include "tests/sparse.hpp"

namespace startile::test {
namespace {

using detail::NodeMatrix;
using detail::Tops;

/// The ranks get unequal shares, and the first may get none.
Tops uneven_tops(Index count) {
  const Index ranks = runtime().ranks();
  Tops tops;
  for (Index rank = 0; rank <= ranks; ++rank) tops.push_back(count * rank * rank / ranks / ranks);
  return tops;
}

/// About a third of its entries of height × width are there.
template <Scalar T>
Plain random_nodes(Index rows, Index cols, int height, int width, Index seed) {
  Plain dense = random_plain<T>(rows * height, cols * width, seed);
  const Plain chances = random_plain<double>(rows, cols, seed + 1);
  for (Index j = 0; j < dense.cols; ++j) {
    for (Index i = 0; i < dense.rows; ++i) dense(i, j) *= chances(i / height, j / width).real() > 0.3 ? 1 : 0;
  }
  return dense;
}

/// It sets too little room aside, and writes each row backwards.
template <class W>
NodeMatrix<W> as_nodes(const Plain& dense, const detail::NodeShape& shape) {
  const auto write = [&](Index first, Index end, detail::RowWriter<W>& writer) {
    const Index top = shape.rows[runtime().rank()];
    for (Index i = top + first; i < top + end; ++i) {
      auto room = writer.open_row(shape.cols.back());
      Index count = 0;
      for (Index j = shape.cols.back() - 1; j >= 0; --j) {
        if (dense(i * shape.height, j * shape.width) == 0.0) continue;
        room.columns[count++] = j;
        for (int k = 0; k < shape.entry_size(); ++k) {
          *room.values++ =
              detail::scalar_cast<W>(dense(i * shape.height + k / shape.width, j * shape.width + k % shape.width));
        }
      }
      writer.close_row(count);
    }
  };
  return detail::build_rows<W>(runtime().context()->pool(), "test", shape, 3, write);
}

/// Fetches all rows to every rank.
template <class W>
Plain whole_of(const NodeMatrix<W>& matrix) {
  std::vector<Index> nodes(matrix.rows.back());
  std::iota(nodes.begin(), nodes.end(), 0);
  const detail::Reach<W> all(runtime().context()->world(), matrix, {nodes});
  Plain dense(matrix.rows.back() * matrix.height, matrix.cols.back() * matrix.width);
  for (const Index i : nodes) {
    const detail::NodeRow<W> row = all.row(i);
    for (int k = 0; k < row.count * matrix.entry_size(); ++k) {
      dense(i * matrix.height + k / matrix.width % matrix.height,
            row.columns[k / matrix.entry_size()] * matrix.width + k % matrix.width) += row.values[k];
    }
  }
  return dense;
}

template <class W>
class NodeMatrices : public testing::Test {};
using WideScalars = testing::Types<double, std::complex<double>>;
TYPED_TEST_SUITE(NodeMatrices, WideScalars, );

TYPED_TEST(NodeMatrices, GalerkinProductIsTheDenseOne) {
  using W = TypeParam;
  const detail::WorkerPool& pool = runtime().context()->pool();
  for (const auto& [b, k] : {std::pair{1, 1}, {3, 6}, {2, 3}, {1, 2}, {2, 1}}) {
    const Plain half = random_nodes<W>(23, 23, b, b, 1);
    const Plain a = half + half.under(Op::adjoint);
    const Plain p = random_nodes<W>(23, 7, b, k, 2);
    detail::LevelMatrix<W> fine{as_nodes<W>(a, {uneven_tops(23), uneven_tops(23), b, b})};
    fine.diagonal.assign(fine.a.own_rows() * b, 1);
    const NodeMatrix<W> prolongator = as_nodes<W>(p, {uneven_tops(23), uneven_tops(7), b, k});
    EXPECT_TRUE(is_near(whole_of(prolongator), p, 0));
    const detail::LevelMatrix<W> coarse = galerkin_product(pool, fine, prolongator, by_columns(pool, prolongator));
    EXPECT_TRUE(is_near(whole_of(coarse.a), p.under(Op::adjoint) * (a * p), 1e-14)) << b << "x" << k;
  }
}

template <class T>
class SlicedProducts : public testing::Test {};
TYPED_TEST_SUITE(SlicedProducts, Scalars, );

TYPED_TEST(SlicedProducts, AreRightForBandsAndAnyOtherPattern) {
  using T = TypeParam;
  const auto& context = runtime().context();
  check_property(8, [&] {
    const int height = draw(1, 2);
    const Index rows = draw(1, 60);
    const bool is_band = draw(0, 1) == 0;
    const Plain a = is_band ? random_sparse<T>(rows * height, Shape::banded).dense()
                            : random_nodes<T>(rows, rows, height, height, 3);
    const int b = is_band ? 1 : height;
    const Index tile = b * draw(9, 40);
    const Index blocks = detail::ceil_div(a.rows, tile);
    const detail::Tiling tiling{detail::Axis(a.rows, tile), {}, [=](Index i, Index) {
                                  return static_cast<int>(i * runtime().ranks() / blocks);
                                }};
    Tops tops;
    for (Index rank = 0; rank <= runtime().ranks(); ++rank)
      tops.push_back(tiling.rows.start(detail::ceil_div<Index>(rank * blocks, runtime().ranks())) / b);
    const auto nodes = as_nodes<detail::Widened<T>>(a, {tops, tops, b, b});
    detail::SlicedOperator<T> product(context, detail::ScaledMatrix<detail::Widened<T>>{nodes}, tiling, tiling,
                                      [](Index i) { return i % 3 == 2 ? -1 : i; });

    const Plain x = random_plain<T>(a.rows, 1, 4);
    const Plain u = random_plain<T>(a.rows, 1, 5);
    const auto spread = [&](const Plain& vector) {
      Matrix<T> made = detail::make_matrix<T>(context, tiling);
      copy(vector.as<T>(), made);
      return made;
    };
    const Matrix<T> xs = spread(x);
    const Matrix<T> us = spread(u);
    const Matrix<T> y = spread(Plain(a.rows, 1, NAN));
    detail::TileStore::write_locally({&y.tiles()}, [&] {
      product.multiply({-2, 3, 0.5}, xs.tiles(), &us.tiles(), &xs.tiles(), y.tiles());
    });
    const bool is_right = is_near(Plain(y), -2.0 * (a * x) + 3.0 * u + 0.5 * x, 30 * detail::epsilon<T>);
    RC_ASSERT(is_right);
  });
}

}  // namespace
}  // namespace startile::test
