// The cuSOLVER calls that Startile makes, with their documented checks, on LAPACK.
#include <cusolverDn.h>

#include <algorithm>
#include <complex>
#include <cstring>

#include "codelets/lapack.hpp"
#include "codelets/registry/codelet.hpp"
#include "tests/gpu/stand_in/library_handle.hpp"

struct cusolverDnContext : startile::stand_in::LibraryHandle {};

namespace startile::stand_in {
namespace {

int potrf_workspace(int n) { return 32 * n; }

cusolverStatus_t potrf_size(cusolverDnHandle_t handle, int n, int lda, int* size) {
  if (handle == nullptr) return CUSOLVER_STATUS_NOT_INITIALIZED;
  *size = potrf_workspace(n);
  return n >= 0 && lda >= std::max(1, n) ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

/// `info` is on the device: 0, or the order of the first minor that is not positive definite, or minus the place of a
/// wrong argument after the handle.
template <class T>
cusolverStatus_t potrf(cusolverDnHandle_t handle, cublasFillMode_t fill, int n, T* a, int lda, T* workspace, int size,
                       int* info) {
  if (handle == nullptr) return CUSOLVER_STATUS_NOT_INITIALIZED;
  const int wrong = n < 0 ? 2 : lda < std::max(1, n) ? 4 : size < potrf_workspace(n) ? 6 : 0;
  handle->submit("potrf", [=](int device) {
    int& result = *behind(info, 1, 1, 1, device) = -wrong;
    if (wrong != 0 || n == 0) return;
    std::memset(behind(workspace, size * sizeof(T), device), 0xff, size * sizeof(T));
    result = detail::for_type<OnHost<T>>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work,
                                         LAPACKE_zpotrf_work)(
        LAPACK_COL_MAJOR, fill == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U', n, matrix_behind(a, {n, n}, lda, device), lda);
  });
  return wrong == 0 ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

int panel_workspace(int m, int n) { return m + 3 * n; }

cusolverStatus_t panel_size(cusolverDnHandle_t handle, int m, int n, int lda, int* size) {
  if (handle == nullptr) return CUSOLVER_STATUS_NOT_INITIALIZED;
  *size = panel_workspace(m, n);
  return m >= 0 && n >= 0 && lda >= std::max(1, m) ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

/// For getrf and geqrf, whose results beside A are one `Extra` for each column of the diagonal.
template <class T, class Extra, class Routine>
cusolverStatus_t factor_panel(cusolverDnHandle_t handle, const char* name, int m, int n, T* a, int lda, Extra* extras,
                              T* workspace, int size, int* info, Routine routine) {
  int needed = 0;
  if (const cusolverStatus_t status = panel_size(handle, m, n, lda, &needed)) return status;
  if (size < needed) return CUSOLVER_STATUS_INVALID_VALUE;
  handle->submit(name, [=](int device) {
    std::memset(behind(workspace, size * sizeof(T), device), 0xff, size * sizeof(T));
    *behind(info, 1, 1, 1, device) = routine(LAPACK_COL_MAJOR, m, n, matrix_behind(a, {m, n}, lda, device), lda,
                                             matrix_behind(extras, {std::min(m, n), 1}, m, device));
  });
  return CUSOLVER_STATUS_SUCCESS;
}

}  // namespace

#define DEFINE_PANELS(T, GETRF, GEQRF, LETTER)                                                                   \
  cusolverStatus_t GETRF##_bufferSize(cusolverDnHandle_t handle, int m, int n, T* /*a*/, int lda, int* size) {   \
    return panel_size(handle, m, n, lda, size);                                                                  \
  }                                                                                                              \
  cusolverStatus_t GEQRF##_bufferSize(cusolverDnHandle_t handle, int m, int n, T* /*a*/, int lda, int* size) {   \
    return panel_size(handle, m, n, lda, size);                                                                  \
  }                                                                                                              \
  cusolverStatus_t GETRF(cusolverDnHandle_t handle, int m, int n, T* a, int lda, T* workspace, int* pivots,      \
                         int* info) {                                                                            \
    return factor_panel(handle, "getrf", m, n, a, lda, pivots, workspace, panel_workspace(m, n), info,           \
                        LAPACKE_##LETTER##getrf_work);                                                           \
  }                                                                                                              \
  cusolverStatus_t GEQRF(cusolverDnHandle_t handle, int m, int n, T* a, int lda, T* tau, T* workspace, int size, \
                         int* info) {                                                                            \
    return factor_panel(handle, "geqrf", m, n, a, lda, tau, workspace, size, info, LAPACKE_##LETTER##geqrf);     \
  }

#define DEFINE_POTRF(T, POTRF)                                                                                        \
  cusolverStatus_t POTRF##_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t /*fill*/, int n, T* /*a*/, int lda, \
                                      int* size) {                                                                    \
    return potrf_size(handle, n, lda, size);                                                                          \
  }                                                                                                                   \
  cusolverStatus_t POTRF(cusolverDnHandle_t handle, cublasFillMode_t fill, int n, T* a, int lda, T* workspace,        \
                         int size, int* info) {                                                                       \
    return potrf(handle, fill, n, a, lda, workspace, size, info);                                                     \
  }

extern "C" {

DEFINE_POTRF(float, cusolverDnSpotrf)
DEFINE_POTRF(double, cusolverDnDpotrf)
DEFINE_POTRF(cuComplex, cusolverDnCpotrf)
DEFINE_POTRF(cuDoubleComplex, cusolverDnZpotrf)
DEFINE_PANELS(float, cusolverDnSgetrf, cusolverDnSgeqrf, s)
DEFINE_PANELS(double, cusolverDnDgetrf, cusolverDnDgeqrf, d)
DEFINE_PANELS(cuComplex, cusolverDnCgetrf, cusolverDnCgeqrf, c)
DEFINE_PANELS(cuDoubleComplex, cusolverDnZgetrf, cusolverDnZgeqrf, z)

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  note_opened("cuSOLVER handles", 1);
  *handle = new cusolverDnContext;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  note_opened("cuSOLVER handles", -1);
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

}  // extern "C"
}  // namespace startile::stand_in
