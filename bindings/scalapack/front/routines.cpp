// The routines that a program calls. Each offers its call to Startile, and otherwise hands it to ScaLAPACK.
#include "bindings/scalapack/front/offers.hpp"
#include "bindings/scalapack/front/original.hpp"

namespace startile::scalapack {

using Letter = const char*;
using Integer = const int*;

// A matrix X is four parameters.
#define MATRIX(X) T *X, Integer i_##X, Integer j_##X, Integer descriptor_##X
#define GIVEN(X) (Given<T>{X, *i_##X, *j_##X, descriptor_##X})
#define PASSED(X) X, i_##X, j_##X, descriptor_##X

#define OFFER_OR_PASS(name, offering, ...) \
  static const Original original(#name);   \
  original.call_unless([&] { return offering; }, __VA_ARGS__)

#define GEMM(name)                                                                                                    \
  extern "C" void name##_(Letter trans_a, Letter trans_b, Integer m, Integer n, Integer k, const T* alpha, MATRIX(a), \
                          MATRIX(b), const T* beta, MATRIX(c)) {                                                      \
    OFFER_OR_PASS(name, offer_gemm(*trans_a, *trans_b, *m, *n, *k, *alpha, GIVEN(a), GIVEN(b), *beta, GIVEN(c)),      \
                  trans_a, trans_b, m, n, k, alpha, PASSED(a), PASSED(b), beta, PASSED(c));                           \
  }

#define RANK_UPDATE(name, routine, Factor)                                                                        \
  extern "C" void name##_(Letter uplo, Letter trans, Integer n, Integer k, const Factor* alpha, MATRIX(a),        \
                          const Factor* beta, MATRIX(c)) {                                                        \
    OFFER_OR_PASS(name, offer_update<T>(routine, *uplo, *trans, *n, *k, *alpha, GIVEN(a), *beta, GIVEN(c)), uplo, \
                  trans, n, k, alpha, PASSED(a), beta, PASSED(c));                                                \
  }

#define TRSM(name)                                                                                                   \
  extern "C" void name##_(Letter side, Letter uplo, Letter trans, Letter diag, Integer m, Integer n, const T* alpha, \
                          MATRIX(a), MATRIX(b)) {                                                                    \
    OFFER_OR_PASS(name, offer_trsm(*side, *uplo, *trans, *diag, *m, *n, *alpha, GIVEN(a), GIVEN(b)), side, uplo,     \
                  trans, diag, m, n, alpha, PASSED(a), PASSED(b));                                                   \
  }

#define POTRF(name)                                                                                                \
  extern "C" void name##_(Letter uplo, Integer n, MATRIX(a), int* info) {                                          \
    OFFER_OR_PASS(name, offer_factors(Routine::potrf, *uplo, *n, *n, GIVEN(a), nullptr, info), uplo, n, PASSED(a), \
                  info);                                                                                           \
  }

#define CHOLESKY_SOLVE(name, routine)                                                                                \
  extern "C" void name##_(Letter uplo, Integer n, Integer columns, MATRIX(a), MATRIX(b), int* info) {                \
    OFFER_OR_PASS(name, offer_factors(routine, *uplo, *n, *n, GIVEN(a), nullptr, info, *columns, GIVEN(b)), uplo, n, \
                  columns, PASSED(a), PASSED(b), info);                                                              \
  }

#define GETRF(name)                                                                                                  \
  extern "C" void name##_(Integer m, Integer n, MATRIX(a), int* pivots, int* info) {                                 \
    OFFER_OR_PASS(name, offer_factors(Routine::getrf, 'N', *m, *n, GIVEN(a), pivots, info), m, n, PASSED(a), pivots, \
                  info);                                                                                             \
  }

#define GETRS(name)                                                                                                 \
  extern "C" void name##_(Letter trans, Integer n, Integer columns, MATRIX(a), int* pivots, MATRIX(b), int* info) { \
    OFFER_OR_PASS(name, offer_factors(Routine::getrs, *trans, *n, *n, GIVEN(a), pivots, info, *columns, GIVEN(b)),  \
                  trans, n, columns, PASSED(a), pivots, PASSED(b), info);                                           \
  }

#define GESV(name)                                                                                                \
  extern "C" void name##_(Integer n, Integer columns, MATRIX(a), int* pivots, MATRIX(b), int* info) {             \
    OFFER_OR_PASS(name, offer_factors(Routine::gesv, 'N', *n, *n, GIVEN(a), pivots, info, *columns, GIVEN(b)), n, \
                  columns, PASSED(a), pivots, PASSED(b), info);                                                   \
  }

#define ROUTINES(p)                        \
  GEMM(p##gemm)                            \
  RANK_UPDATE(p##syrk, Routine::syrk, T)   \
  TRSM(p##trsm)                            \
  POTRF(p##potrf)                          \
  CHOLESKY_SOLVE(p##potrs, Routine::potrs) \
  CHOLESKY_SOLVE(p##posv, Routine::posv)   \
  GETRF(p##getrf)                          \
  GETRS(p##getrs)                          \
  GESV(p##gesv)

namespace f32 {
using T = float;
ROUTINES(ps)
}  // namespace f32

namespace f64 {
using T = double;
ROUTINES(pd)
}  // namespace f64

namespace c64 {
using T = std::complex<float>;
ROUTINES(pc)
RANK_UPDATE(pcherk, Routine::herk, float)
}  // namespace c64

namespace c128 {
using T = std::complex<double>;
ROUTINES(pz)
RANK_UPDATE(pzherk, Routine::herk, double)
}  // namespace c128

}  // namespace startile::scalapack
