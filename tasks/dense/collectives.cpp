#include "startile/tasks/collectives.hpp"

#include <deque>

#include "config/message.hpp"
#include "tasks/dense/spare_tile.hpp"
#include "tasks/vector/retile.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

template <Scalar T>
void check_member(std::string_view operation, const Matrix<T>* member, const Matrix<T>& whole) {
  if (member == nullptr) refuse("{} was given a null pointer", operation);
  if (member == &whole) refuse("a result of {} cannot be one of its inputs", operation);
  if (member->rows() == whole.rows() && member->cols() == whole.cols()) return;
  refuse("{} needs matrices of one shape, not {}x{} and {}x{}", operation, member->rows(), member->cols(), whole.rows(),
         whole.cols());
}

/// Submits sum = alpha Σ terms, level by level of a binary tree.
template <Scalar T>
void add_in_pairs(T alpha, std::vector<Tile<T>> terms, const Tile<T>& sum) {
  std::deque<SpareTile<T>> partial_sums;
  while (terms.size() > 2) {
    std::vector<Tile<T>> halved;
    for (std::size_t k = 0; k + 1 < terms.size(); k += 2) {
      const int rank = terms[k].owner() == terms[k + 1].owner() ? terms[k].owner() : sum.owner();
      halved.push_back(*partial_sums.emplace_back(*sum.store, sum.rows(), sum.cols(), rank));
      combine<T>(1, std::span(terms).subspan(k, 2), 0, halved.back());
    }
    if (terms.size() % 2 == 1) halved.push_back(terms.back());
    terms = std::move(halved);
  }
  if (terms.size() < 2 || terms[0].owner() != terms[1].owner()) return combine<T>(alpha, terms, 0, sum);
  change_on(terms[0].owner(), sum.overwritten_if(true),
            [&](const Tile<T>& tile) { combine<T>(alpha, terms, 0, tile); });
}

bool has_same_cuts(const TileStore& a, const TileStore& b) { return a.rows() == b.rows() && a.cols() == b.cols(); }

bool has_same_tiles(const TileStore& a, const TileStore& b) {
  bool same = has_same_cuts(a, b);
  for (Index j = 0; same && j < a.cols().count(); ++j) {
    for (Index i = 0; same && i < a.rows().count(); ++i) same = a.owner(i, j) == b.owner(i, j);
  }
  return same;
}

}  // namespace
}  // namespace detail

template <Scalar T>
void reduce_scatter(std::type_identity_t<T> alpha, const std::vector<const Matrix<std::type_identity_t<T>>*>& terms,
                    Matrix<T>& sum) {
  for (const Matrix<T>* term : terms) detail::check_member("reduce_scatter", term, sum);
  if (sum.rows() == 0 || sum.cols() == 0) return;
  detail::Tiles<T>& result = sum.tiles();
  std::vector<std::optional<Matrix<T>>> pieces(terms.size());
  for (std::size_t k = 0; k < terms.size(); ++k) pieces[k] = detail::recut<T>(*terms[k], result.rows(), result.cols());
  std::vector<detail::Tile<T>> tiles(terms.size());
  for (Index j = 0; j < sum.tile_cols(); ++j) {
    for (Index i = 0; i < sum.tile_rows(); ++i) {
      for (std::size_t k = 0; k < terms.size(); ++k) tiles[k] = (pieces[k] ? *pieces[k] : *terms[k]).tiles()(i, j);
      detail::add_in_pairs<T>(alpha, tiles, result(i, j));
    }
  }
  for (const Matrix<T>* term : terms) term->tiles().drop_copies();
}

template <Scalar T>
void allgather(const Matrix<T>& x, const std::vector<Matrix<std::type_identity_t<T>>*>& copies) {
  for (const Matrix<T>* copy : copies) detail::check_member("allgather", copy, x);
  if (x.rows() == 0 || x.cols() == 0) return;
  detail::Tiles<T>* source = &x.tiles();
  for (Matrix<T>* copy : copies) {
    detail::Tiles<T>& target = copy->tiles();
    if (&target == source) continue;
    const bool shares = detail::has_same_tiles(*source, target);
    if (!shares) source = &x.tiles();
    if (detail::has_same_cuts(*source, target)) {
      for (Index j = 0; j < copy->tile_cols(); ++j) {
        for (Index i = 0; i < copy->tile_rows(); ++i) detail::copy_tile((*source)(i, j), target(i, j));
      }
    } else {
      detail::retile(*source, target);
    }
    if (!shares) source = &target;
  }
  x.tiles().drop_copies();
}

#define INSTANTIATE(T)                                                                  \
  template void reduce_scatter<T>(T, const std::vector<const Matrix<T>*>&, Matrix<T>&); \
  template void allgather<T>(const Matrix<T>&, const std::vector<Matrix<T>*>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
