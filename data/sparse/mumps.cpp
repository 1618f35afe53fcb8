#include "data/sparse/mumps.hpp"

#include "config/message.hpp"

#ifdef STARTILE_WITH_MUMPS
#include <cmumps_c.h>
#include <dmumps_c.h>
#include <smumps_c.h>
#include <zmumps_c.h>

#include <cmath>
#include <numbers>
#include <thread>

#include "config/runtime/blas.hpp"
#include "config/starpu/core_sharing.hpp"

namespace startile::detail {
namespace {

template <class Structure>
Structure structure_of(void (*)(Structure*));

template <Scalar T>
constexpr auto mumps_entry = std::get<static_cast<int>(scalar_type<T>)>(std::tuple{&smumps_c, &dmumps_c, &cmumps_c,
                                                                                   &zmumps_c});

/// With fewer entries, one thread of rank 0 is as quick as many, and gives the same bits on any ranks.
constexpr Index least_shared_entries = 200'000;

template <class Value>
Buffer<Value> on_first_rank(const Communicator& world, Buffer<Value> own) {
  std::vector<Buffer<Value>> parcels(world.size());
  parcels.front() = std::move(own);
  return world.exchange_joined(std::move(parcels));
}

}  // namespace

// The numbers of controls, results and errors are those of MUMPS's manual.
template <Scalar T>
class Mumps<T>::Instance {
 public:
  Instance(std::shared_ptr<Context> context, int order, bool symmetric, Triplets<T> own)
      : context_(std::move(context)),
        world_(context_->world()),
        entries_(world_.sum(std::ssize(own.rows))),
        is_shared_(entries_ >= least_shared_entries),
        a_{on_first_rank(world_, std::move(own.rows)), on_first_rank(world_, std::move(own.cols)),
           on_first_rank(world_, std::move(own.values))} {
    id_.comm_fortran = MPI_Comm_c2f(is_shared_ ? world_.get() : MPI_COMM_SELF);
    id_.par = 1;                  // rank 0 works too
    id_.sym = symmetric ? 2 : 0;  // with pivoting
    run(Job::start);
    for (const int stream : {1, 2, 3, 4}) control(stream) = 0;
    control(13) = 1;  // keeps the last front from ScaLAPACK, which finds no null pivots
    control(24) = 1;  // finds them
    control(33) = 1;  // multiplies up the determinant
    control(12) = order > 1 ? paired : unpaired;
    // Fronts with fewer pivots are merged. That adds flops, but on a plane mesh it halves the time of a solve.
    id_.keep[0] = 16;
    id_.n = order;
    id_.nnz = entries_;
    id_.irn = a_.rows.data();
    id_.jcn = a_.cols.data();
    id_.a = numbers(a_.values.data());
  }
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() {
    id_.job = static_cast<int>(Job::end);
    if (takes_part()) mumps_entry<T>(&id_);
  }

  /// Minimum fill is quick and good, unless a row is nearly dense.
  void analyse() { analyse(has_long_row() ? Order::quasi_dense_minimum_degree : Order::minimum_fill); }

  void update(Buffer<T> values) {
    a_.values = on_first_rank(world_, std::move(values));
    id_.a = numbers(a_.values.data());
  }

  [[nodiscard]] double flops() const { return flops_; }

  Index factor() {
    // Nested dissection takes longer to find, and pays for a large mesh in space.
    const bool is_sparse = entries_ < Index{id_.n} * id_.n / 100;
    if (!std::exchange(is_ordered_, true) && is_sparse && flops_per_entry() > 1e5 && !has_long_row())
      analyse(Order::dissection);
    // Pivots that are put off need room that the analysis cannot foresee. Control 14 adds so many percent to it.
    for (const int planned = control(14);; control(14) = 4 * control(14) + 100) {
      const double growth = (100.0 + control(14)) / (100 + planned);
      const double own = 1e6 * id_.info[15 - 1] * growth;
      context_->memory().require(own + 2.0 * static_cast<double>(a_.values.size()) * (sizeof(Index) + sizeof(T)),
                                 "factoring this matrix");
      const std::jthread populating = is_shared_ ? lend_workspace(growth) : std::jthread();
      const int error = attempt(Job::factor);
      is_factored_ = error >= 0;
      if (error == numerically_singular) return 1;
      if (is_factored_) return world_.max(id_.infog[28 - 1]);
      const bool lacks_room =
          error == -8 || error == -9 || error == -14 || error == -15 || error == -17 || error == -20;
      if (!lacks_room || control(14) > 1'000'000) report(error);
    }
  }

  [[nodiscard]] std::complex<double> log_determinant() const {
    const std::complex<double> mantissa(id_.rinfog[12 - 1], is_complex<T> ? id_.rinfog[13 - 1] : 0);
    const std::complex<double> own = std::log(mantissa) + id_.infog[34 - 1] * std::numbers::ln2;
    return world_.broadcast(std::vector{own}).front();
  }

  void solve(T* b, int columns) {
    if (!is_factored_) return b != nullptr ? std::fill(b, b + Index{id_.n} * columns, T(0)) : void();
    id_.rhs = numbers(b);
    id_.nrhs = columns;
    id_.lrhs = id_.n;
    run(Job::solve);
  }

 private:
  using Structure = decltype(structure_of(mumps_entry<T>));
  enum class Job { end = -2, start = -1, analyse = 1, factor = 2, solve = 3 };
  enum class Order { minimum_fill = 2, dissection = 4, quasi_dense_minimum_degree = 6 };
  // Pairing each zero on the diagonal with a neighbour can be twenty times as fast as the default. But MUMPS 5.5 writes
  // outside its arrays if it has skipped the search for pairs, as it does for a single row.
  static constexpr int unpaired = 1;
  static constexpr int paired = 2;
  static constexpr int structurally_singular = -6;
  static constexpr int numerically_singular = -10;

  static auto* numbers(T* values) { return reinterpret_cast<decltype(Structure::a)>(values); }
  int& control(int number) { return id_.icntl[number - 1]; }
  [[nodiscard]] bool takes_part() const { return is_shared_ || world_.rank() == 0; }

  [[nodiscard]] double flops_per_entry() const { return flops_ / static_cast<double>(entries_); }

  /// Returns the error, or else 0 or a warning.
  int attempt(Job job) {
    const bool has_large_fronts = flops_per_entry() > 3e4 || entries_ > Index{id_.n} * 500;
    const BlasThreadLimit threads(
        is_shared_ && job == Job::factor && has_large_fronts ? context_->starpu().cpu_workers() : 1);
    const CoreSharing::PollingAtWork polling;
    id_.job = static_cast<int>(job);
    if (takes_part()) mumps_entry<T>(&id_);
    return world_.min(id_.infog[0]);
  }

  void run(Job job) {
    if (const int error = attempt(job); error < 0) report(error);
  }

  [[noreturn]] void report(int error) const {
    if (error == -5 || error == -7 || error == -13)
      fail("not enough memory: MUMPS could not get what it needs for this matrix");
    fail("MUMPS failed with error {}, detail {}; try an iterative method", error, world_.max(id_.infog[1]));
  }

  /// Negative sizes count millions.
  [[nodiscard]] double estimated_millions(int result) const {
    const int estimate = id_.info[result - 1];
    return estimate < 0 ? -estimate : 1e-6 * estimate;
  }

  /// Ours is on huge pages, which are far quicker to touch for the first time. The factors fill it from its start, and
  /// if there is a second core, the thread that this returns goes ahead of them.
  std::jthread lend_workspace(double growth) {
    const double millions = std::ceil(growth * estimated_millions(8));
    workspace_ = {};
    world_.together([&] { workspace_.resize(static_cast<std::size_t>(1e6 * millions)); });
    id_.wk_user = numbers(workspace_.data());
    id_.lwk_user = -static_cast<int>(millions);
    const auto factors = static_cast<std::size_t>(1e6 * std::min(millions, estimated_millions(3)));
    if (context_->starpu().cpu_workers() < 2) return {};
    return std::jthread(populate_pages, workspace_.data(), factors * sizeof(T));
  }

  void analyse(Order order) {
    control(7) = static_cast<int>(order);
    // Without the search for a full diagonal, the factorisation goes on, and finds the null pivots.
    const int error = attempt(Job::analyse);
    if (error == structurally_singular) {
      control(6) = 0;
      control(12) = unpaired;
      run(Job::analyse);
    } else if (error < 0) {
      report(error);
    }
    flops_ = world_.max<double>(id_.rinfog[0]) * parts<T> * parts<T>;
  }

  [[nodiscard]] bool has_long_row() const {
    std::vector<int> lengths(a_.rows.empty() ? 1 : id_.n + 1);
    for (std::size_t k = 0; k < a_.rows.size(); ++k) ++lengths[a_.rows[k]], ++lengths[a_.cols[k]];
    return world_.any(std::ranges::max(lengths) > 200 + 10 * std::sqrt(id_.n));
  }

  std::shared_ptr<Context> context_;
  const Communicator& world_;
  Index entries_;
  bool is_shared_;
  Triplets<T> a_;
  Buffer<T> workspace_;
  Structure id_{};
  double flops_ = 0;
  bool is_ordered_ = false;
  bool is_factored_ = false;
};

#else

namespace startile::detail {

template <Scalar T>
class Mumps<T>::Instance {
 public:
  Instance(const std::shared_ptr<Context>& /*context*/, int /*order*/, bool /*symmetric*/, const Triplets<T>& /*own*/) {
    fail("this Startile was built without MUMPS, so it has no direct method; install MUMPS and build again");
  }
  void analyse() {}
  void update(const Buffer<T>& /*values*/) {}
  double flops() { return 0; }
  Index factor() { return 0; }
  std::complex<double> log_determinant() { return 0; }
  void solve(T* /*b*/, int /*columns*/) {}
};

#endif

template <Scalar T>
Mumps<T>::Mumps(std::shared_ptr<Context> context, int order, bool symmetric, Triplets<T> own)
    : instance_(std::make_unique<Instance>(std::move(context), order, symmetric, std::move(own))) {
  instance_->analyse();
}

template <Scalar T>
Mumps<T>::~Mumps() = default;

template <Scalar T>
void Mumps<T>::update(Buffer<T> values) {
  instance_->update(std::move(values));
}

template <Scalar T>
double Mumps<T>::flops() const {
  return instance_->flops();
}

template <Scalar T>
Index Mumps<T>::factor() {
  return instance_->factor();
}

template <Scalar T>
std::complex<double> Mumps<T>::log_determinant() const {
  return instance_->log_determinant();
}

template <Scalar T>
void Mumps<T>::solve(T* b, int columns) {
  instance_->solve(b, columns);
}

#define INSTANTIATE(T) template class Mumps<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
