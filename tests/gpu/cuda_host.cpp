// A program with CUDA state of its own. Its argument names what it does, and it prints what it sees.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <array>
#include <functional>
#include <iostream>
#include <map>

#include "startile/startile.hpp"

namespace {

constexpr std::array<double, 4> indefinite{1, 2, 2, 1};

double* to_device(const std::array<double, 4>& values) {
  void* address = nullptr;
  cudaMalloc(&address, sizeof values);
  cudaMemcpy(address, values.data(), sizeof values, cudaMemcpyHostToDevice);
  return static_cast<double*>(address);
}

template <class T>
T first_of(const T* address) {
  T value{};
  cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

int current_device() {
  int device = -1;
  cudaGetDevice(&device);
  return device;
}

/// Prints the current device between solves and after them, and a value that was on the device all the while.
void host_a_solve() {
  double* own = to_device(indefinite);
  {
    const startile::Runtime runtime;
    startile::Matrix<double> a(runtime, 60, 60, {20});
    startile::Matrix<double> b(runtime, 60, 1, {20});
    startile::Matrix<double> x(runtime, 60, 1, {20});
    startile::generate_spd(a);
    startile::generate_random(b);
    std::cout << startile::to_string(startile::cg(a, b, x).status) << ' ';
    static_cast<void>(x.gather());
    std::cout << current_device() << ' ';
  }
  std::cout << current_device() << ' ' << first_of(own + 1);
  cudaFree(own);
}

/// Calls use(a, handle), for a 2×2 matrix on the device.
std::function<void()> with_cublas(void (*use)(double*, cublasHandle_t)) {
  return [use] {
    cublasHandle_t handle = nullptr;
    cublasCreate(&handle);
    double* a = to_device(indefinite);
    use(a, handle);
    cudaFree(a);
    cublasDestroy(handle);
  };
}

void factor_indefinite(double* a, cublasHandle_t /*unused*/) {
  cusolverDnHandle_t solver = nullptr;
  cusolverDnCreate(&solver);
  int size = 0;
  cusolverDnDpotrf_bufferSize(solver, CUBLAS_FILL_MODE_LOWER, 2, a, 2, &size);
  void* memory = nullptr;
  cudaMalloc(&memory, (size + 1) * sizeof(double));
  auto* info = static_cast<int*>(memory);
  for (const int ld : {1, 2}) {
    std::cout << cusolverDnDpotrf(solver, CUBLAS_FILL_MODE_LOWER, 2, a, ld, static_cast<double*>(memory) + 1, size,
                                  info);
    std::cout << ' ' << first_of(info) << ' ';
  }
  cudaFree(memory);
  cusolverDnDestroy(solver);
}

void read_before_and_after_waiting(double* a, cublasHandle_t handle) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cublasSetStream(handle, stream);
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  cublasDscal(handle, 1, a + 1, a, 1);
  std::cout << first_of(a) << ' ';
  cudaStreamSynchronize(stream);
  std::cout << first_of(a);
  cudaStreamDestroy(stream);
}

void read_fresh_memory() {
  void* address = nullptr;
  cudaMalloc(&address, sizeof(double));
  std::cout << std::isnan(first_of(static_cast<double*>(address)));
  cudaFree(address);
}

}  // namespace

int main(int /*count*/, char** arguments) {  // NOLINT(bugprone-exception-escape)
  static constexpr double one = 1;
  const std::map<std::string, std::function<void()>> deeds{
      {"solve", host_a_solve},
      {"fresh", read_fresh_memory},
      {"early", with_cublas(read_before_and_after_waiting)},
      {"info", with_cublas(factor_indefinite)},
      {"ld", with_cublas([](double* a, cublasHandle_t handle) {
         std::cout << cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 1, &one, a, 1, a, 1, &one, a + 2, 2);
       })},
      {"leak", [] { to_device(indefinite); }},
      {"dereference", [] { std::cout << *to_device(indefinite); }},
      {"overrun", with_cublas([](double* a, cublasHandle_t handle) { cublasDscal(handle, 5, &one, a, 1); })},
      {"mode", with_cublas([](double* a, cublasHandle_t handle) { cublasDscal(handle, 1, a, a, 1); })},
      {"unsent", with_cublas([](double* a, cublasHandle_t handle) { cublasDaxpy(handle, 1, &one, &one, 1, a, 1); })},
      {"freed", with_cublas([](double* a, cublasHandle_t handle) {
         cudaFree(a);
         cublasDscal(handle, 1, &one, a, 1);
       })}};
  deeds.at(arguments[1])();
}
