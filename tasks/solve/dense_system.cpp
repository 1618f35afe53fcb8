#include "tasks/solve/dense_system.hpp"

#include <cmath>
#include <mutex>
#include <vector>

#include "startile/tasks/gemm.hpp"
#include "tasks/dense/hermitian_operator.hpp"
#include "tasks/krylov/single_precision.hpp"
#include "tasks/solve/sparse_inverse.hpp"

namespace startile::detail {
namespace {

/// y = A x from all of A, for any number of columns.
template <Scalar T>
class GeneralOperator final : public SystemOperator<T> {
 public:
  explicit GeneralOperator(View<T> a) : a_(a) {}

 private:
  void submit_product(const Matrix<T>& x, Matrix<T>& y) override {
    gemm<T>(1, a_, x, 0, y, GemmAlgorithm::stationary_a);
  }

  View<T> a_;
};

/// Collective. Every rank gets all of both.
template <Scalar T>
void read_rows(View<T> view, std::vector<T>& diagonal, std::vector<double>& largest) {
  Tiles<T>& a = view.matrix().tiles();
  const bool is_plain = view.op() == Op::none;
  std::vector<Widened<T>> wide(a.rows().size());
  largest.resize(wide.size());
  std::mutex mutex;
  visit_written_tiles("examine", a, [&](In<T> tile, Index top, Index left) {
    std::vector<Real<T>> own(is_plain ? tile.rows : tile.cols);
    for (int j = 0; j < tile.cols; ++j) {
      for (int i = 0; i < tile.rows; ++i) {
        Real<T>& most = own[is_plain ? i : j];
        most = std::max(most, std::abs(real_part(tile(i, j))) + std::abs(imaginary_part(tile(i, j))));
      }
      if (top == left) wide[top + j] = tile(j, j);
    }
    const std::lock_guard lock(mutex);
    double* sizes = &largest[is_plain ? top : left];
    for (std::size_t i = 0; i < own.size(); ++i) sizes[i] = std::max<double>(sizes[i], own[i]);
  });
  a.context().world().sum_each(std::span(reinterpret_cast<double*>(wide.data()), wide.size() * parts<T>));
  a.context().world().max_each(std::span(largest));
  for (const Widened<T> entry : wide) diagonal.push_back(scalar_cast<T>(entry));
}

/// Copies of this rank's diagonal tiles, for workers to factor.
template <Scalar T>
std::vector<Buffer<T>> diagonal_tiles(Tiles<T>& a) {
  double entries = 0;
  for (Index i = 0; i < a.rows().count(); ++i) entries += a.is_local(i, i) ? std::pow(a.rows().extent(i), 2) : 0;
  a.context().memory().require(entries * 2 * (sizeof(T) + sizeof(int)), "the matrix with its preconditioner");
  std::vector<Buffer<T>> copies(a.rows().count());
  for (Index i = 0; i < a.rows().count(); ++i) {
    const auto copy = [&entries = copies[i]](In<T> tile) {
      for (int j = 0; j < tile.cols; ++j) entries.insert(entries.end(), &tile(0, j), &tile(0, j) + tile.rows);
    };
    submit_on_host<In<T>>("diagonal", copy, a(i, i));
  }
  a.context().wait();
  return copies;
}

/// Takes A on trust. With `by_triangle`, a product reads half of it.
template <Scalar T>
System<T> unchecked_system(View<T> matrix, bool by_triangle, Method method, Preconditioner kind) {
  Tiles<T>& a = matrix.matrix().tiles();
  const auto n = static_cast<double>(matrix.rows());
  Matrix<T> weights = inverse_diagonal_of(a);
  System<T> system{.vectors = weights.tiles().tiling(),
                   .a = by_triangle ? std::shared_ptr<SystemOperator<T>>(std::make_shared<HermitianOperator<T>>(a))
                                    : std::make_shared<GeneralOperator<T>>(matrix),
                   .repeatable = by_triangle,
                   .storage = "dense",
                   .matrix_bytes = (by_triangle ? n * (n + 1) / 2 : n * n) * sizeof(T),
                   .remedy = method == Method::cg ? "solve it directly with cholesky" : "take the method auto"};
  std::vector<T> diagonal;
  std::vector<double> largest;
  if (method != Method::cg) read_rows(matrix, diagonal, largest);
  for (T& entry : diagonal) entry = method == Method::minres ? std::abs(entry) : entry;
  const ScaledRows<T> rows{0, diagonal, largest};
  method == Method::cg ? set_diagonal(system, std::move(weights), kind)
                       : set_general_weights(system, a.shared_context(), kind, rows);
  const std::vector<Buffer<T>> tiles = is_factored(kind) ? diagonal_tiles(a) : std::vector<Buffer<T>>();
  add_factored_preconditioner(system, a.shared_context(), method, kind, rows, [&](Index i, auto use) {
    const auto edge = static_cast<int>(a.rows().extent(i));
    return use(Block<const T>{tiles[i].data(), edge, edge, edge});
  });
  return system;
}

/// For a Hermitian A with a diagonal entry that is not positive. Finds the zero rows, or says what else is wrong.
template <Scalar T>
std::optional<SolveResult> examine_diagonal(const Matrix<T>& a, std::vector<int>& zero_rows) {
  std::vector<double> diagonal(a.rows());
  visit_written_tiles("diagonal", a.tiles(), [&](In<T> tile, Index top, Index left) {
    for (int k = 0; top == left && k < tile.rows; ++k) diagonal[top + k] = real_part(tile(k, k));
  });
  a.tiles().context().world().sum_each(std::span(diagonal));
  const auto bad =
      find_entry<T>(a, [&](T value, Index /*row*/, Index col) { return value != T(0) && diagonal[col] <= 0; });
  if (bad) return bad_diagonal(bad->col, a.at(bad->col, bad->col), std::ranges::max(diagonal) > 0);
  for (const double entry : diagonal) zero_rows.push_back(entry == 0 ? 1 : 0);
  return std::nullopt;
}

/// Copies the tiles that a product reads, scaled so that the diagonal starts near 1.
template <Scalar T>
std::shared_ptr<SingleSystem<T>> single_dense_system(Tiles<T>& a, bool by_triangle, Method method,
                                                     Preconditioner kind) {
  double bytes = 0;
  const auto for_each_read = [&](auto visit) {
    a.for_each_local([&](Index i, Index j) { !by_triangle || is_read(i, j, a.rows().count()) ? visit(i, j) : void(); });
  };
  for_each_read([&](Index i, Index j) { bytes += static_cast<double>(a.bytes(i, j)) / 2; });
  a.context().memory().require_tiles(bytes, std::pow(a.rows().longest(), 2), sizeof(T),
                                     "a copy of A in single precision");

  auto single = std::make_shared<SingleSystem<T>>();
  const long double size = wide_norm(inverse_diagonal_of(a));
  single->scale = size > 0 ? power_of_two_near<T>(size) : 1;
  Tiles<Single<T>>& copy = single->matrix.emplace(make_matrix<Single<T>>(a.shared_context(), a.tiling())).tiles();
  for_each_read([&](Index i, Index j) { convert_tile(single->scale, a(i, j), copy(i, j)); });
  single->system = unchecked_system<Single<T>>(*single->matrix, by_triangle, method, kind);
  return single;
}

}  // namespace

template <Scalar T>
Matrix<T> inverse_diagonal_of(Tiles<T>& a) {
  Matrix<T> weights = make_matrix<T>(
      a.shared_context(), {a.rows(), Axis(), [owner = a.tiling().owner](Index i, Index /*j*/) { return owner(i, i); }});
  const auto read = [](In<T> tile, Out<T> weight) {
    for (int k = 0; k < tile.rows; ++k) weight[k] = jacobi_weight(tile(k, k));
  };
  for (Index i = 0; i < a.rows().count(); ++i) {
    submit_on_host<In<T>, Out<T>>("diagonal", read, a(i, i), weights.tiles()(i));
  }
  return weights;
}

void check_dense_preconditioner(const Context& context, Preconditioner kind) {
  if (kind == Preconditioner::amg)
    refuse("multigrid needs a sparse matrix, and A is dense; take auto, or solve it with cholesky");
  if (context.scratch() == nullptr || !is_factored(kind)) return;
  refuse("sgs, ic0 and ilu0 cannot spill their factors; under a memory cap, take jacobi");
}

template <Scalar T>
bool DenseSetUp<T>::suits_transpose(const SolveOptions& options, Preconditioner kind) {
  return !options.mixed_precision && !is_factored(kind) && options.method != Method::automatic &&
         options.method != Method::direct;
}

template <Scalar T>
DenseSetUp<T>::DenseSetUp(View<T> view, SolveOptions options)
    : a_(view.matrix()), op_(view.op()), options_(std::move(options)) {
  const Matrix<T>& a = a_;
  if (options_.mixed_precision) check_mixed_precision<T>();
  if (a.rows() != a.cols()) refuse_rectangle(options_.method, view.rows(), view.cols());
  if (a.tiles().rows() != a.tiles().cols()) refuse("a solver needs square tiles, which wrap_rows does not give");
  const Asymmetry asymmetry = find_asymmetry(a);
  is_exactly_hermitian_ = !asymmetry.any;
  if (asymmetry.serious) {
    refusal_ = asymmetry.refusal;
    if (!is_refused_by(options_.method, refusal_)) refusal_ = find_not_finite(a, "A").value_or(*refusal_);
  } else if (find_entry<T>(inverse_diagonal_of(a.tiles()),
                           [](T weight, Index /*row*/, Index /*col*/) { return weight == T(0); })) {
    refusal_ = examine_diagonal(a, zero_rows_);
  }
}

template <Scalar T>
Traits DenseSetUp<T>::traits() {
  return {.storage = Traits::dense,
          .is_refused = is_refused_by(options_.method, refusal_),
          .rows = a_.rows(),
          .nonzeros = a_.rows() * a_.rows(),
          .is_complex = is_complex<T>,
          .is_hermitian = !is_refused_by(Method::minres, refusal_),
          .has_positive_diagonal = !refusal_};
}

template <Scalar T>
System<T> DenseSetUp<T>::system(Method method, Preconditioner kind) {
  check_dense_preconditioner(a_.tiles().context(), kind);
  if (is_refused_by(method, refusal_)) return {.refusal = refusal_};
  const bool by_triangle = (method == Method::cg || method == Method::minres || is_exactly_hermitian_) &&
                           (op_ == Op::none || !is_complex<T>);
  System<T> system = unchecked_system<T>({a_, op_}, by_triangle, method, kind);
  system.repeatable = system.repeatable && !options_.stepwise;
  system.nearly_hermitian = by_triangle && !is_exactly_hermitian_;
  if (system.nearly_hermitian) system.exact_a = std::make_shared<GeneralOperator<T>>(View<T>(a_, op_));
  system.takes_many = method == Method::cg && a_.rows() >= least_order_for_groups;
  if (method == Method::cg || is_factorisation(method)) system.zero_rows = zero_rows_;
  if (a_.rows() == 0) return system;

  if (method == Method::direct) {
    const auto inverse = std::make_shared<SparseInverse<T>>(a_);
    inverse->factor();
    system.inverse = inverse;
  } else if (options_.mixed_precision) {
    system.single = single_dense_system(a_.tiles(), by_triangle, method, kind);
    system.single->system.repeatable = system.repeatable;
    system.single->system.restart = options_.restart;
  }
  return system;
}

#define INSTANTIATE(T)                               \
  template Matrix<T> inverse_diagonal_of(Tiles<T>&); \
  template class DenseSetUp<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
