// Times one call of NVIDIA's libraries on one GPU, with the operands in place:
//   cuda_peer sgemm|dgemm|dpotrf|dgetrf|dgeqrf|dsymv|copy N REPEATS    N×N matrices, or N×N/2 for dgeqrf
//   cuda_peer cg|sweeps N REPEATS                 the 27-point matrix of an N³ grid
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include <stdexcept>
#include <string>

#include "perf/peers/timing.hpp"

namespace {

constexpr double one = 1;
constexpr double zero = 0;

template <class Status>
void check(Status status) {
  if (status != Status{}) throw std::runtime_error(fmt::format("CUDA status {}", static_cast<int>(status)));
}

/// Device memory lasts until the process ends.
void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return memory;
}

template <class T>
T* upload(const T* values, std::size_t count) {
  void* memory = allocate(count * sizeof(T));
  check(cudaMemcpy(memory, values, count * sizeof(T), cudaMemcpyHostToDevice));
  return static_cast<T*>(memory);
}

/// Random values, which repeat after a few million: a GPU's speed depends on the bits that it multiplies.
template <class T>
T* random_on_device(std::size_t count) {
  const std::size_t period = std::min<std::size_t>(count, (1U << 22U) + 1);
  const T* pattern = upload(peer::random_array<T>(period).get(), period);
  T* memory = static_cast<T*>(allocate(count * sizeof(T)));
  for (std::size_t done = 0; done < count; done += period) {
    check(cudaMemcpy(memory + done, pattern, std::min(period, count - done) * sizeof(T), cudaMemcpyDeviceToDevice));
  }
  return memory;
}

/// Brief work is timed `calls` at a time.
template <class Work>
double time_on_device(int repeats, int calls, Work work) {
  const double seconds = peer::median_seconds(repeats, [&] {
    for (int call = 0; call < calls; ++call) work();
    check(cudaDeviceSynchronize());
  });
  return seconds / calls;
}

template <class T, class Gemm>
double time_gemm(cublasHandle_t blas, Gemm gemm, int n, int repeats) {
  const std::size_t count = static_cast<std::size_t>(n) * n;
  const T* a = random_on_device<T>(count);
  const T* b = random_on_device<T>(count);
  T* c = random_on_device<T>(count);
  const T alpha = 1;
  const T beta = 0;
  return time_on_device(repeats, 1,
                        [&] { check(gemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &alpha, a, n, b, n, &beta, c, n)); });
}

/// Of random values. dpotrf gets n on the diagonal, and the others something that keeps the repeating values regular.
double time_factors(const std::string& routine, int m, int repeats) {
  const int n = routine == "dgeqrf" ? m / 2 : m;
  const std::size_t count = static_cast<std::size_t>(m) * n;
  auto* original = random_on_device<double>(count);
  auto* a = random_on_device<double>(count);
  const std::vector<double> diagonal(n, routine == "dpotrf" ? n : -1);
  check(cublasSetVector(n, sizeof(double), diagonal.data(), 1, original, m + 1));
  cusolverDnHandle_t solver = nullptr;
  check(cusolverDnCreate(&solver));
  constexpr cudaDataType type = CUDA_R_64F;
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  void* extras = allocate(n * sizeof(double));  // pivots, or the reflectors' factors
  std::size_t on_device = 0;
  std::size_t on_host = 0;
  check(routine == "dpotrf"
            ? cusolverDnXpotrf_bufferSize(solver, nullptr, lower, n, type, a, m, type, &on_device, &on_host)
        : routine == "dgetrf"
            ? cusolverDnXgetrf_bufferSize(solver, nullptr, m, n, type, a, m, type, &on_device, &on_host)
            : cusolverDnXgeqrf_bufferSize(solver, nullptr, m, n, type, a, m, type, extras, type, &on_device, &on_host));
  void* work = allocate(on_device + 1);
  std::vector<char> host_work(on_host);
  int* info = static_cast<int*>(allocate(sizeof(int)));
  const auto reset = [&] {
    check(cudaMemcpy(a, original, count * sizeof(double), cudaMemcpyDeviceToDevice));
    check(cudaDeviceSynchronize());
  };
  const auto factor = [&] {
    const auto call = [&](auto function, auto... first) {
      check(function(solver, nullptr, first..., type, work, on_device, host_work.data(), on_host, info));
    };
    routine == "dpotrf"   ? call(cusolverDnXpotrf, lower, n, type, a, m)
    : routine == "dgetrf" ? call(cusolverDnXgetrf, m, n, type, a, m, static_cast<std::int64_t*>(extras))
                          : call(cusolverDnXgeqrf, m, n, type, a, m, type, extras);
    int bad_pivot = 0;
    check(cudaMemcpy(&bad_pivot, info, sizeof bad_pivot, cudaMemcpyDeviceToHost));
    check(bad_pivot);
  };
  return peer::median_seconds(repeats, factor, reset);
}

/// The faster of its two modes.
double time_symv(cublasHandle_t blas, int n, int repeats) {
  const double* a = random_on_device<double>(static_cast<std::size_t>(n) * n);
  const double* x = random_on_device<double>(n);
  auto* y = random_on_device<double>(n);
  const auto time_mode = [&](cublasAtomicsMode_t mode) {
    check(cublasSetAtomicsMode(blas, mode));
    return time_on_device(repeats, 20,
                          [&] { check(cublasDsymv(blas, CUBLAS_FILL_MODE_LOWER, n, &one, a, n, x, 1, &zero, y, 1)); });
  };
  return std::min(time_mode(CUBLAS_ATOMICS_ALLOWED), time_mode(CUBLAS_ATOMICS_NOT_ALLOWED));
}

double time_copy(int n, int repeats) {
  const std::size_t count = static_cast<std::size_t>(n) * n;
  const double* from = random_on_device<double>(count);
  auto* to = random_on_device<double>(count);
  return time_on_device(repeats, 20,
                        [&] { check(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDeviceToDevice)); });
}

/// The 27-point matrix in CSR, or its lower triangle.
cusparseSpMatDescr_t stencil(int edge, bool lower) {
  const int rows = edge * edge * edge;
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values;
  for (int row = 0; row < rows; ++row) {
    for (int k = 0; k < (lower ? 14 : 27); ++k) {
      const int x = row % edge + k % 3 - 1;
      const int y = row / edge % edge + k / 3 % 3 - 1;
      const int z = row / edge / edge + k / 9 - 1;
      if (std::min({x, y, z}) < 0 || std::max({x, y, z}) >= edge) continue;
      columns.push_back(x + edge * (y + edge * z));
      values.push_back(k == 13 ? 26 : -1);
    }
    starts.push_back(static_cast<int>(columns.size()));
  }
  cusparseSpMatDescr_t matrix = nullptr;
  check(cusparseCreateCsr(&matrix, rows, rows, starts.back(), upload(starts.data(), starts.size()),
                          upload(columns.data(), columns.size()), upload(values.data(), values.size()),
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  return matrix;
}

struct Vector {
  double* data;
  cusparseDnVecDescr_t description = nullptr;

  explicit Vector(int rows) : data(random_on_device<double>(rows)) {
    check(cusparseCreateDnVec(&description, rows, data, CUDA_R_64F));
  }
};

/// The calls of one iteration of CG with Jacobi. Its scalars stay on the device, and their arithmetic is left out, so
/// this is a lower bound on a solver that is made of these libraries.
double time_cg(cublasHandle_t blas, cusparseHandle_t sparse, int edge, int repeats) {
  const int n = edge * edge * edge;
  cusparseSpMatDescr_t a = stencil(edge, false);
  const Vector p(n);
  const Vector q(n);
  const Vector r(n);
  const Vector z(n);
  const Vector x(n);
  const Vector weights(n);
  const std::vector<double> numbers{1e-3, -1e-3, 0.5, 1, 0};
  double* scalars = upload(numbers.data(), numbers.size());
  const auto multiply = [&](auto routine, auto last) {
    check(routine(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, p.description, &zero, q.description, CUDA_R_64F,
                  CUSPARSE_SPMV_ALG_DEFAULT, last));
  };
  std::size_t bytes = 0;
  multiply(cusparseSpMV_bufferSize, &bytes);
  void* workspace = allocate(bytes + 1);
  multiply(cusparseSpMV_preprocess, workspace);
  check(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  return time_on_device(repeats, 50, [&] {
    multiply(cusparseSpMV, workspace);
    check(cublasDdot(blas, n, p.data, 1, q.data, 1, scalars + 4));
    check(cublasDaxpy(blas, n, scalars, p.data, 1, x.data, 1));
    check(cublasDaxpy(blas, n, scalars + 1, q.data, 1, r.data, 1));
    check(cublasDdgmm(blas, CUBLAS_SIDE_LEFT, n, 1, r.data, n, weights.data, 1, z.data, n));
    check(cublasDdot(blas, n, r.data, 1, z.data, 1, scalars + 4));
    check(cublasDdot(blas, n, r.data, 1, r.data, 1, scalars + 4));
    check(cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, scalars + 2, p.data, n, scalars + 3, z.data, n, p.data, n));
  });
}

/// A solve with the lower triangle, and one with its transpose.
double time_sweeps(cusparseHandle_t sparse, int edge, int repeats) {
  cusparseSpMatDescr_t l = stencil(edge, true);
  const Vector from(edge * edge * edge);
  const Vector to(edge * edge * edge);
  const auto call = [&](auto routine, cusparseOperation_t op, auto... last) {
    check(
        routine(sparse, op, &one, l, from.description, to.description, CUDA_R_64F, CUSPARSE_SPSV_ALG_DEFAULT, last...));
  };
  double seconds = 0;
  for (const cusparseOperation_t op : {CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE}) {
    cusparseSpSVDescr_t solve = nullptr;
    check(cusparseSpSV_createDescr(&solve));
    std::size_t bytes = 0;
    call(cusparseSpSV_bufferSize, op, solve, &bytes);
    call(cusparseSpSV_analysis, op, solve, allocate(bytes + 1));
    seconds += time_on_device(repeats, 5, [&] { call(cusparseSpSV_solve, op, solve); });
  }
  return seconds;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string& routine = arguments.at(0);
  const int n = std::stoi(arguments.at(1));
  const int repeats = std::stoi(arguments.at(2));
  cublasHandle_t blas = nullptr;
  cusparseHandle_t sparse = nullptr;
  check(cublasCreate(&blas));
  check(cusparseCreate(&sparse));
  if (routine == "sgemm") {
    peer::report(time_gemm<float>(blas, cublasSgemm, n, repeats));
  } else if (routine == "dgemm") {
    peer::report(time_gemm<double>(blas, cublasDgemm, n, repeats));
  } else if (routine == "dpotrf" || routine == "dgetrf" || routine == "dgeqrf") {
    peer::report(time_factors(routine, n, repeats));
  } else if (routine == "dsymv") {
    peer::report(time_symv(blas, n, repeats));
  } else if (routine == "copy") {
    peer::report(time_copy(n, repeats));
  } else if (routine == "cg") {
    peer::report(time_cg(blas, sparse, n, repeats));
  } else if (routine == "sweeps") {
    peer::report(time_sweeps(sparse, n, repeats));
  } else {
    return 2;
  }
}
