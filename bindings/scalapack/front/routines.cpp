// The routines that a program calls. Each offers its call to Startile, and otherwise hands it to ScaLAPACK.
#include <dlfcn.h>

#include <utility>

#include "bindings/scalapack/front/decision.hpp"
#include "bindings/scalapack/front/log.hpp"

namespace startile::scalapack {
namespace {

using Letter = const char*;
using Integer = const int*;

template <class T>
constexpr bool is_complex = !std::is_floating_point_v<T>;

/// One of ScaLAPACK's own routines, and the count of its calls.
class Original {
 public:
  explicit Original(const std::string& name)
      : tally_(tally_of(name)), address_(dlsym(RTLD_NEXT, (name + '_').c_str())) {}

  /// `take` returns whether Startile made the call. What ScaLAPACK calls on its behalf stays with ScaLAPACK.
  template <class Take, class... Parameters>
  void call_unless(const Take& take, Parameters... parameters) const {
    const bool is_inner = is_within_original;
    if (!is_inner && take()) return void(++tally_.taken);
    if (!is_inner) ++tally_.passed;
    is_within_original = true;
    // Fortran expects the length of a text after the other arguments, and no routine reads more than one.
    reinterpret_cast<void (*)(Parameters..., std::size_t)>(address_)(parameters..., 1);
    is_within_original = is_inner;
  }

 private:
  static inline thread_local bool is_within_original = false;
  Tally& tally_;
  void* address_;
};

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

}  // namespace

// A matrix X is four parameters.
#define PARAMETERS(T, X) T *X, Integer i_##X, Integer j_##X, Integer descriptor_##X
#define AS_GIVEN(T, X) \
  Given<T> { X, *i_##X, *j_##X, descriptor_##X }
#define AS_PASSED(X) X, i_##X, j_##X, descriptor_##X

#define OFFER_OR_PASS(name, offering, ...) \
  static const Original original(#name);   \
  original.call_unless([&] { return offering; }, __VA_ARGS__);

#define DEFINE_UPDATE(name, routine, T, Factor)                                                                   \
  void name##_(Letter uplo, Letter trans, Integer n, Integer k, const Factor* alpha, PARAMETERS(T, a),            \
               const Factor* beta, PARAMETERS(T, c)) {                                                            \
    OFFER_OR_PASS(name,                                                                                           \
                  offer_update<T>(routine, *uplo, *trans, *n, *k, *alpha, AS_GIVEN(T, a), *beta, AS_GIVEN(T, c)), \
                  uplo, trans, n, k, alpha, AS_PASSED(a), beta, AS_PASSED(c))                                     \
  }

#define DEFINE_CHOLESKY_SOLVE(name, routine, T)                                                                   \
  void name##_(Letter uplo, Integer n, Integer columns, PARAMETERS(T, a), PARAMETERS(T, b), int* info) {          \
    OFFER_OR_PASS(name,                                                                                           \
                  offer_factors(routine, *uplo, *n, *n, AS_GIVEN(T, a), nullptr, info, *columns, AS_GIVEN(T, b)), \
                  uplo, n, columns, AS_PASSED(a), AS_PASSED(b), info)                                             \
  }

#define DEFINE_ROUTINES(p, T)                                                                                         \
  void p##gemm_(Letter trans_a, Letter trans_b, Integer m, Integer n, Integer k, const T* alpha, PARAMETERS(T, a),    \
                PARAMETERS(T, b), const T* beta, PARAMETERS(T, c)){OFFER_OR_PASS(                                     \
      p##gemm,                                                                                                        \
      offer_gemm(*trans_a, *trans_b, *m, *n, *k, *alpha, AS_GIVEN(T, a), AS_GIVEN(T, b), *beta, AS_GIVEN(T, c)),      \
      trans_a, trans_b, m, n, k, alpha, AS_PASSED(a), AS_PASSED(b), beta,                                             \
      AS_PASSED(c))} DEFINE_UPDATE(p##syrk, Routine::syrk, T,                                                         \
                                   T) void p##trsm_(Letter side, Letter uplo, Letter trans, Letter diag, Integer m,   \
                                                    Integer n, const T* alpha, PARAMETERS(T, a), PARAMETERS(T, b)) {  \
    OFFER_OR_PASS(p##trsm, offer_trsm(*side, *uplo, *trans, *diag, *m, *n, *alpha, AS_GIVEN(T, a), AS_GIVEN(T, b)),   \
                  side, uplo, trans, diag, m, n, alpha, AS_PASSED(a), AS_PASSED(b))                                   \
  }                                                                                                                   \
  void p##potrf_(Letter uplo, Integer n, PARAMETERS(T, a), int* info){                                                \
      OFFER_OR_PASS(p##potrf, offer_factors(Routine::potrf, *uplo, *n, *n, AS_GIVEN(T, a), nullptr, info), uplo, n,   \
                    AS_PASSED(a), info)} DEFINE_CHOLESKY_SOLVE(p##potrs, Routine::potrs, T)                           \
      DEFINE_CHOLESKY_SOLVE(p##posv, Routine::posv, T) void p##getrf_(Integer m, Integer n, PARAMETERS(T, a),         \
                                                                      int* pivots, int* info) {                       \
    OFFER_OR_PASS(p##getrf, offer_factors(Routine::getrf, 'N', *m, *n, AS_GIVEN(T, a), pivots, info), m, n,           \
                  AS_PASSED(a), pivots, info)                                                                         \
  }                                                                                                                   \
  void p##getrs_(Letter trans, Integer n, Integer columns, PARAMETERS(T, a), int* pivots, PARAMETERS(T, b),           \
                 int* info) {                                                                                         \
    OFFER_OR_PASS(                                                                                                    \
        p##getrs,                                                                                                     \
        offer_factors(Routine::getrs, *trans, *n, *n, AS_GIVEN(T, a), pivots, info, *columns, AS_GIVEN(T, b)), trans, \
        n, columns, AS_PASSED(a), pivots, AS_PASSED(b), info)                                                         \
  }                                                                                                                   \
  void p##gesv_(Integer n, Integer columns, PARAMETERS(T, a), int* pivots, PARAMETERS(T, b), int* info) {             \
    OFFER_OR_PASS(p##gesv,                                                                                            \
                  offer_factors(Routine::gesv, 'N', *n, *n, AS_GIVEN(T, a), pivots, info, *columns, AS_GIVEN(T, b)),  \
                  n, columns, AS_PASSED(a), pivots, AS_PASSED(b), info)                                               \
  }

extern "C" {
DEFINE_ROUTINES(ps, float)
DEFINE_ROUTINES(pd, double)
DEFINE_ROUTINES(pc, std::complex<float>)
DEFINE_ROUTINES(pz, std::complex<double>)
DEFINE_UPDATE(pcherk, Routine::herk, std::complex<float>, float)
DEFINE_UPDATE(pzherk, Routine::herk, std::complex<double>, double)
}

}  // namespace startile::scalapack
