#include "tasks/vector/diagnosis.hpp"

#include <limits>
#include <mutex>

#include "config/message.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

SolveResult refusal(Status status, std::string message) {
  return {status, 0, std::numeric_limits<double>::quiet_NaN(), std::move(message)};
}

template <Scalar T>
std::string describe(std::string_view name, Position where, T value) {
  return fmt::format("{}({}, {}) = {}", name, where.row + 1, where.col + 1, format_scalar(value));
}

}  // namespace

std::optional<Position> first_position(const Context& context, std::optional<Position> own) {
  constexpr Index none = std::numeric_limits<Index>::max();
  const Index col = context.world().min(own ? own->col : none);
  const Index row = context.world().min(own && own->col == col ? own->row : none);
  if (col == none) return std::nullopt;
  return Position{row, col};
}

template <Scalar T>
std::optional<Position> find_entry(const Matrix<T>& a, const std::function<bool(T, Index, Index)>& test) {
  std::mutex mutex;
  std::optional<Position> first;
  visit_tiles<In>("find_entry", a.tiles(), [&](In<T> tile, Index top, Index left) {
    for (int j = 0; j < tile.cols; ++j) {
      for (int i = 0; i < tile.rows; ++i) {
        if (!test(tile(i, j), top + i, left + j)) continue;
        const std::lock_guard lock(mutex);
        first = earlier(first, {top + i, left + j});
        return;
      }
    }
  });
  return first_position(a.tiles().context(), first);
}

template <Scalar T>
std::optional<SolveResult> find_not_finite(const Matrix<T>& a, std::string_view name) {
  const auto where = find_entry<T>(a, [](T value, Index /*row*/, Index /*col*/) { return !is_finite(value); });
  if (!where) return std::nullopt;
  return not_finite(name, *where, a.at(where->row, where->col));
}

template <Scalar T>
SolveResult not_finite(std::string_view name, Position where, T value) {
  return refusal(Status::not_finite, fmt::format("{} is not finite (counting from 1); mend or remove that entry",
                                                 describe(name, where, value)));
}

template <Scalar T>
SolveResult not_symmetric(Position where, T value, T mirror, bool one_triangle) {
  const std::string entries =
      where.row == where.col ? describe("A", where, value) + " is not real"
                             : describe("A", where, value) + " but " + describe("A", {where.col, where.row}, mirror);
  const char* hint = one_triangle ? " The other triangle is empty: if A is meant to be symmetric, store both triangles "
                                    "or mark the file as symmetric."
                                  : "";
  return refusal(Status::not_symmetric,
                 fmt::format("A is not {}: {} (counting from 1).{} For a general matrix, let solve pick the method, or "
                             "fit b with cgls",
                             is_complex<T> ? "Hermitian" : "symmetric", entries, hint));
}

template <Scalar T>
SolveResult bad_diagonal(Index row, T value, bool has_positive) {
  const char* advice = value == T(0)  ? ", in a row that is not zero, so A is indefinite; use"
                       : has_positive ? ", beside positive entries of the diagonal, so A is indefinite; use"
                                      : ". If it is negative definite, negate A and b, or use";
  return refusal(Status::not_positive_definite,
                 fmt::format("A is not positive definite: {} (counting from 1){} solve, which takes any matrix",
                             describe("A", {row, row}, value), advice));
}

SolveResult bad_pivot(Index row, ScalarType type) {
  return refusal(
      Status::not_positive_definite,
      fmt::format("A is not positive definite: pivot {0} is not positive (counting from 1), so its leading {0}x{0} "
                  "block is indefinite, or singular in {1}; shift its diagonal, or use solve with the method auto",
                  row + 1, name_of(type)));
}

template <Scalar T>
std::optional<SolveResult> find_unsolvable_row(const std::vector<int>& zero_rows, const Matrix<T>& b) {
  if (zero_rows.empty()) return std::nullopt;
  const auto where =
      find_entry<T>(b, [&](T value, Index row, Index /*col*/) { return zero_rows[row] != 0 && value != T(0); });
  if (!where) return std::nullopt;
  return refusal(
      Status::singular,
      fmt::format("A is singular: row {} is zero, but {} (counting from 1), so no x fits; give that unknown an "
                  "equation, or set that entry of b to 0",
                  where->row + 1, describe("b", *where, b.at(where->row, where->col))));
}

template <Scalar T>
SolveResult first_not_finite(const SparseRows<T>& a) {
  std::optional<Position> own;
  for (Index row = 0; row < a.own.rows(); ++row) {
    for (Index k = a.own.starts[row]; k < a.own.starts[row + 1]; ++k) {
      if (!is_finite(a.own.values[k])) own = earlier(own, {a.own.first_row + row, a.own.columns[k]});
    }
  }
  const Communicator& world = a.context->world();
  const Position where = first_position(*a.context, own).value();
  const std::vector<T> value{own == where ? a.own.at(where.row, where.col) : T(0)};
  return not_finite("A", where, world.broadcast(value, world.max(own == where ? world.rank() : 0)).front());
}

#define INSTANTIATE(T)                                                                                        \
  template SolveResult first_not_finite(const SparseRows<T>&);                                                \
  template std::optional<Position> find_entry(const Matrix<T>&, const std::function<bool(T, Index, Index)>&); \
  template std::optional<SolveResult> find_not_finite(const Matrix<T>&, std::string_view);                    \
  template SolveResult not_finite(std::string_view, Position, T);                                             \
  template SolveResult not_symmetric(Position, T, T, bool);                                                   \
  template std::optional<SolveResult> find_unsolvable_row(const std::vector<int>&, const Matrix<T>&);         \
  template SolveResult bad_diagonal(Index, T, bool);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
