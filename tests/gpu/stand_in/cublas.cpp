// The cuBLAS calls that Startile and StarPU make, with their documented checks, on OpenBLAS.
#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "codelets/blas.hpp"
#include "tests/gpu/stand_in/library_handle.hpp"
#include "tests/gpu/stand_in/workers.hpp"

struct cublasContext : startile::stand_in::LibraryHandle {
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
};

namespace startile::stand_in {
namespace {

using detail::for_cblas;
using detail::for_type;

/// Read at the call from the host, or later from the device, as the handle's pointer mode says.
template <class T>
class Factor {
 public:
  Factor(cublasHandle_t handle, const T* address) : device_(handle->device) {
    const bool on_device = handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE;
    if (is_on_device(address) != on_device) fault("a scalar's address does not match the pointer mode");
    if (on_device) address_ = address;
    if (!on_device) value_ = *reinterpret_cast<const OnHost<T>*>(address);
  }

  OnHost<T> operator*() const { return address_ != nullptr ? *matrix_behind(address_, {1, 1}, 1, device_) : value_; }

 private:
  int device_;
  const T* address_ = nullptr;
  OnHost<T> value_{};
};

bool holds(int ld, int rows, int cols) { return rows >= 0 && cols >= 0 && ld >= std::max(1, rows); }

/// The stored shape of a matrix that is rows × cols under `op`.
std::pair<int, int> stored(cublasOperation_t op, int rows, int cols) {
  return op == CUBLAS_OP_N ? std::pair{rows, cols} : std::pair{cols, rows};
}

bool holds(int ld, std::pair<int, int> shape) { return holds(ld, shape.first, shape.second); }

template <class T>
OnHost<T>* vector_behind(const T* address, int count, int step, int device) {
  return matrix_behind(address, {1, count}, std::abs(step), device);
}

CBLAS_TRANSPOSE transposition(cublasOperation_t op) {
  return op == CUBLAS_OP_N ? CblasNoTrans : op == CUBLAS_OP_T ? CblasTrans : CblasConjTrans;
}

CBLAS_UPLO triangle(cublasFillMode_t fill) { return fill == CUBLAS_FILL_MODE_LOWER ? CblasLower : CblasUpper; }

/// If the arguments are valid, queues the work that bind() returns.
template <class Bind>
cublasStatus_t call_cublas(cublasHandle_t handle, const char* name, bool valid, Bind bind) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (!valid) return CUBLAS_STATUS_INVALID_VALUE;
  handle->submit(name, bind());
  return CUBLAS_STATUS_SUCCESS;
}

/// widen(entry) is what the product takes of an entry of a factor.
template <class T, class Stored, class Widen>
cublasStatus_t mixed_gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                          const T* alpha, const Stored* a, int lda, const Stored* b, int ldb, const T* beta, T* c,
                          int ldc, Widen widen) {
  const bool valid = holds(lda, stored(op_a, m, k)) && holds(ldb, stored(op_b, k, n)) && holds(ldc, m, n);
  return call_cublas(handle, "gemm", valid, [&] {
    return [=, times = Factor(handle, alpha), plus = Factor(handle, beta)](int device) {
      const auto packed = [&](const Stored* address, std::pair<int, int> shape, int ld) {
        const auto* column = matrix_behind(address, shape, ld, device);
        std::vector<OnHost<T>> entries;
        for (int j = 0; j < shape.second && column != nullptr; ++j, column += ld) {
          std::transform(column, column + shape.first, std::back_inserter(entries), widen);
        }
        return entries;
      };
      for_type<OnHost<T>>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
          CblasColMajor, transposition(op_a), transposition(op_b), m, n, k, for_cblas(*times),
          packed(a, stored(op_a, m, k), lda).data(), std::max(1, stored(op_a, m, k).first),
          packed(b, stored(op_b, k, n), ldb).data(), std::max(1, stored(op_b, k, n).first), for_cblas(*plus),
          matrix_behind(c, {m, n}, ldc, device), ldc);
    };
  });
}

float round_to_tf32(float value) {
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x1000U) & ~0x1fffU);
}

template <class T>
cublasStatus_t gemv(cublasHandle_t handle, cublasOperation_t op, int m, int n, const T* alpha, const T* a, int lda,
                    const T* x, int x_step, const T* beta, T* y, int y_step) {
  return call_cublas(handle, "gemv", holds(lda, m, n) && x_step != 0 && y_step != 0, [&] {
    return [=, times = Factor(handle, alpha), plus = Factor(handle, beta)](int device) {
      OnHost<T>* result = vector_behind(y, stored(op, m, n).first, y_step, device);
      // With beta = 0 cuBLAS does not read y, but some OpenBLAS kernels multiply it.
      for (int i = 0; *plus == OnHost<T>(0) && i < stored(op, m, n).first; ++i) result[i * std::abs(y_step)] = 0;
      for_type<OnHost<T>>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(
          CblasColMajor, transposition(op), m, n, for_cblas(*times), matrix_behind(a, {m, n}, lda, device), lda,
          vector_behind(x, stored(op, m, n).second, x_step, device), x_step, for_cblas(*plus), result, y_step);
    };
  });
}

template <class T>
cublasStatus_t hemv(cublasHandle_t handle, cublasFillMode_t fill, int n, const T* alpha, const T* a, int lda,
                    const T* x, int x_step, const T* beta, T* y, int y_step) {
  return call_cublas(handle, "hemv", holds(lda, n, n) && x_step != 0 && y_step != 0, [&] {
    return [=, times = Factor(handle, alpha), plus = Factor(handle, beta)](int device) {
      OnHost<T>* result = vector_behind(y, n, y_step, device);
      for (int i = 0; *plus == OnHost<T>(0) && i < n; ++i) result[i * std::abs(y_step)] = 0;
      for_type<OnHost<T>>(cblas_ssymv, cblas_dsymv, cblas_chemv, cblas_zhemv)(
          CblasColMajor, triangle(fill), n, for_cblas(*times), matrix_behind(a, {n, n}, lda, device), lda,
          vector_behind(x, n, x_step, device), x_step, for_cblas(*plus), result, y_step);
    };
  });
}

/// With complex factors it is syrk, which conjugates nothing.
template <class T, class R>
cublasStatus_t herk(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op, int n, int k, const R* alpha,
                    const T* a, int lda, const R* beta, T* c, int ldc) {
  constexpr bool is_syrk = std::is_same_v<T, R>;
  const bool has_op = std::is_floating_point_v<T> || op != (is_syrk ? CUBLAS_OP_C : CUBLAS_OP_T);
  return call_cublas(handle, "herk", has_op && holds(lda, stored(op, n, k)) && holds(ldc, n, n), [&] {
    return [=, times = Factor(handle, alpha), plus = Factor(handle, beta)](int device) {
      const auto routines = std::pair{for_type<OnHost<T>>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk),
                                      for_type<OnHost<T>>(cblas_ssyrk, cblas_dsyrk, cblas_csyrk, cblas_zsyrk)};
      std::get<is_syrk ? 1 : 0>(routines)(CblasColMajor, triangle(fill), transposition(op), n, k, for_cblas(*times),
                                          matrix_behind(a, stored(op, n, k), lda, device), lda, for_cblas(*plus),
                                          matrix_behind(c, {n, n}, ldc, device), ldc);
    };
  });
}

template <class T>
cublasStatus_t trsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
                    cublasDiagType_t diagonal, int m, int n, const T* alpha, const T* a, int lda, T* b, int ldb) {
  const int order = side == CUBLAS_SIDE_LEFT ? m : n;
  return call_cublas(handle, "trsm", holds(lda, order, order) && holds(ldb, m, n), [&] {
    return [=, times = Factor(handle, alpha)](int device) {
      for_type<OnHost<T>>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
          CblasColMajor, side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight, triangle(fill), transposition(op),
          diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit, m, n, for_cblas(*times),
          matrix_behind(a, {order, order}, lda, device), lda, matrix_behind(b, {m, n}, ldb, device), ldb);
    };
  });
}

template <class R>
cublasStatus_t axpy(cublasHandle_t handle, int n, const R* alpha, const R* x, int x_step, R* y, int y_step) {
  return call_cublas(handle, "axpy", true, [&] {
    return [=, times = Factor(handle, alpha)](int device) {
      for_type<R>(cblas_saxpy, cblas_daxpy)(n, *times, vector_behind(x, n, x_step, device), x_step,
                                            vector_behind(y, n, y_step, device), y_step);
    };
  });
}

template <class R>
cublasStatus_t scal(cublasHandle_t handle, int n, const R* alpha, R* x, int step) {
  return call_cublas(handle, "scal", true, [&] {
    return [=, times = Factor(handle, alpha)](int device) {
      for_type<R>(cblas_sscal, cblas_dscal)(n, *times, vector_behind(x, n, step, device), step);
    };
  });
}

/// A result on the host is there when the call returns.
template <class R>
cublasStatus_t dot(cublasHandle_t handle, int n, const R* x, int x_step, const R* y, int y_step, R* result) {
  const cublasStatus_t status = call_cublas(handle, "dot", true, [&] {
    static_cast<void>(Factor<R>(handle, result));  // which checks the pointer mode
    return [=](int device) {
      *(is_on_device(result) ? behind(result, 1, 1, 1, device) : result) = for_type<R>(cblas_sdot, cblas_ddot)(
          n, vector_behind(x, n, x_step, device), x_step, vector_behind(y, n, y_step, device), y_step);
    };
  });
  if (status == CUBLAS_STATUS_SUCCESS && !is_on_device(result)) drain(handle->stream);
  return status;
}

}  // namespace

#define DEFINE_FOR_TYPE(T, R, GEMM, GEMV, HEMV, HERK, TRSM)                                                           \
  cublasStatus_t GEMM(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,     \
                      const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {       \
    return mixed_gemm(handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, std::identity());             \
  }                                                                                                                   \
  cublasStatus_t GEMV(cublasHandle_t handle, cublasOperation_t op, int m, int n, const T* alpha, const T* a, int lda, \
                      const T* x, int x_step, const T* beta, T* y, int y_step) {                                      \
    return gemv(handle, op, m, n, alpha, a, lda, x, x_step, beta, y, y_step);                                         \
  }                                                                                                                   \
  cublasStatus_t HEMV(cublasHandle_t handle, cublasFillMode_t fill, int n, const T* alpha, const T* a, int lda,       \
                      const T* x, int x_step, const T* beta, T* y, int y_step) {                                      \
    return hemv(handle, fill, n, alpha, a, lda, x, x_step, beta, y, y_step);                                          \
  }                                                                                                                   \
  cublasStatus_t HERK(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op, int n, int k,               \
                      const R* alpha, const T* a, int lda, const R* beta, T* c, int ldc) {                            \
    return herk(handle, fill, op, n, k, alpha, a, lda, beta, c, ldc);                                                 \
  }                                                                                                                   \
  cublasStatus_t TRSM(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,      \
                      cublasDiagType_t diagonal, int m, int n, const T* alpha, const T* a, int lda, T* b, int ldb) {  \
    return trsm(handle, side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb);                                       \
  }

#define DEFINE_FOR_COMPLEX(T, SYRK)                                                                     \
  cublasStatus_t SYRK(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op, int n, int k, \
                      const T* alpha, const T* a, int lda, const T* beta, T* c, int ldc) {              \
    return herk(handle, fill, op, n, k, alpha, a, lda, beta, c, ldc);                                   \
  }

#define DEFINE_FOR_REAL(R, AXPY, SCAL, DOT)                                                                     \
  cublasStatus_t AXPY(cublasHandle_t handle, int n, const R* alpha, const R* x, int x_step, R* y, int y_step) { \
    return axpy(handle, n, alpha, x, x_step, y, y_step);                                                        \
  }                                                                                                             \
  cublasStatus_t SCAL(cublasHandle_t handle, int n, const R* alpha, R* x, int step) {                           \
    return scal(handle, n, alpha, x, step);                                                                     \
  }                                                                                                             \
  cublasStatus_t DOT(cublasHandle_t handle, int n, const R* x, int x_step, const R* y, int y_step, R* result) { \
    return dot(handle, n, x, x_step, y, y_step, result);                                                        \
  }

extern "C" {

DEFINE_FOR_TYPE(float, float, cublasSgemm, cublasSgemv, cublasSsymv, cublasSsyrk, cublasStrsm)
DEFINE_FOR_TYPE(double, double, cublasDgemm, cublasDgemv, cublasDsymv, cublasDsyrk, cublasDtrsm)
DEFINE_FOR_TYPE(cuComplex, float, cublasCgemm, cublasCgemv, cublasChemv, cublasCherk, cublasCtrsm)
DEFINE_FOR_TYPE(cuDoubleComplex, double, cublasZgemm, cublasZgemv, cublasZhemv, cublasZherk, cublasZtrsm)
DEFINE_FOR_COMPLEX(cuComplex, cublasCsyrk)
DEFINE_FOR_COMPLEX(cuDoubleComplex, cublasZsyrk)
DEFINE_FOR_REAL(float, cublasSaxpy, cublasSscal, cublasSdot)
DEFINE_FOR_REAL(double, cublasDaxpy, cublasDscal, cublasDdot)

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                            const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const auto multiply = [&]<class T, class Stored>(T /*sum*/, Stored /*entry*/, auto widen) {
    return mixed_gemm(handle, op_a, op_b, m, n, k, static_cast<const T*>(alpha), static_cast<const Stored*>(a), lda,
                      static_cast<const Stored*>(b), ldb, static_cast<const T*>(beta), static_cast<T*>(c), ldc, widen);
  };
  const auto is = [&](cudaDataType factors, cudaDataType sums, cublasComputeType_t mode) {
    return a_type == factors && b_type == factors && c_type == sums && compute == mode;
  };
  if (is(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32)) return multiply(0.0F, 0.0F, round_to_tf32);
  if (is(CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F_FAST_TF32)) {
    return multiply(cuComplex{}, cuComplex{}, [](std::complex<float> value) {
      return std::complex(round_to_tf32(value.real()), round_to_tf32(value.imag()));
    });
  }
  if (!is(CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F)) return CUBLAS_STATUS_NOT_SUPPORTED;
  return multiply(0.0F, std::uint16_t{}, [](std::uint32_t bits) { return std::bit_cast<float>(bits << 16U); });
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  let_others_take_more();
  make_cuda_workers_yield();
  note_opened("cuBLAS handles", 1);
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  note_opened("cuBLAS handles", -1);
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) {
  handle->pointer_mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an unsupported value or parameter" : "the stand-in refused the call";
}

// StarPU also starts cuBLAS's first interface, which nothing then uses.
cublasStatus_t cublasInit() { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasShutdown() { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetKernelStream(cudaStream_t /*stream*/) { return CUBLAS_STATUS_SUCCESS; }

}  // extern "C"
}  // namespace startile::stand_in
