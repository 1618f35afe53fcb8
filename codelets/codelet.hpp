// A codelet is an operation on tiles: a signature that states its access modes, and named kernels of that signature.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "config/scalar.hpp"
#include "data/block.hpp"

struct starpu_codelet;

namespace startile::detail {

// The operands of a kernel, by access mode.
template <class T>
struct In : Block<const T> {};
template <class T>
struct Out : Block<T> {};
template <class T>
struct InOut : Block<T> {};

/// Up to `capacity` operands to read. StarPU's trace converter overflows on tasks with many more.
template <class T>
struct Many {
  static constexpr int capacity = 12;
  int count = 0;
  Block<const T> items[capacity];  // NOLINT(*-avoid-c-arrays): device code reads it

  STARTILE_HOST_DEVICE const Block<const T>& operator[](int k) const { return items[k]; }
};

/// The first parameter of a kernel that needs nothing but its operands.
struct NoArguments {};

enum class Device { cpu, cuda };

/// One kernel for each scalar type, in the order of ScalarType.
template <template <class> class Signature>
using Kernels = std::tuple<Signature<float>*, Signature<double>*, Signature<std::complex<float>>*,
                           Signature<std::complex<double>>*>;

#define STARTILE_KERNELS(KERNEL) \
  { KERNEL<float>, KERNEL<double>, KERNEL<std::complex<float>>, KERNEL<std::complex<double>> }

/// Of four functions for f32, f64, c64 and c128, the one for T.
template <class T, class... Functions>
auto for_type(Functions... functions) {
  return std::get<static_cast<std::size_t>(scalar_type<T>)>(std::tuple{functions...});
}

using AnyKernel = void (*)();

struct Implementation {
  std::string name;
  Device device = Device::cpu;
  std::array<AnyKernel, 4> kernels{};
  mutable std::atomic<Index> tasks_run = 0;
};

/// What a task runs: at most one implementation for each kind of device, and StarPU's description of the pair.
struct Choice {
  const Implementation* cpu = nullptr;
  const Implementation* cuda = nullptr;
  starpu_codelet* description = nullptr;
};

/// What a task's argument points to: one call of a kernel, with its arguments bound.
class Invocation {
 public:
  Invocation() = default;
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;
  virtual ~Invocation() = default;
  /// Runs on a worker, with StarPU's interfaces of the operands.
  virtual void run(Device device, void** buffers) noexcept = 0;
};

/// The part of a codelet that does not depend on its signature.
class AnyCodelet {
 public:
  explicit AnyCodelet(std::string name);
  AnyCodelet(const AnyCodelet&) = delete;
  AnyCodelet& operator=(const AnyCodelet&) = delete;
  ~AnyCodelet();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// For each device, the first is the default.
  [[nodiscard]] const std::list<Implementation>& implementations() const { return implementations_; }
  /// One of implementations(), or null for the defaults.
  void select(const Implementation* implementation);
  [[nodiscard]] const Choice& choice(ScalarType type);

 protected:
  void add(std::string name, Device device, const std::array<AnyKernel, 4>& kernels);

 private:
  struct Description;

  std::string name_;
  std::list<Implementation> implementations_;
  const Implementation* selected_ = nullptr;
  std::array<const Choice*, 4> choices_{};
  std::list<std::unique_ptr<Description>> descriptions_;
};

/// `Signature<T>` is void(arguments, operands...), each operand an In, Out, InOut or Many.
template <template <class> class Signature>
class Codelet : public AnyCodelet {
 public:
  using AnyCodelet::AnyCodelet;

  /// CUDA kernels launch on the worker's stream and do not wait. Returns true, to initialise a static with.
  bool add(std::string name, Device device, const Kernels<Signature>& kernels) {
    const auto erase = [](auto... kernel) { return std::array{reinterpret_cast<AnyKernel>(kernel)...}; };
    AnyCodelet::add(std::move(name), device, std::apply(erase, kernels));
    return true;
  }
};

/// Declares a codelet, as a function that returns it. The registry has it from the first call on.
#define STARTILE_CODELET(NAME, SIGNATURE)       \
  inline Codelet<SIGNATURE>& NAME##_codelet() { \
    static Codelet<SIGNATURE> codelet(#NAME);   \
    return codelet;                             \
  }

/// Adds an implementation when its library is loaded.
#define STARTILE_IMPLEMENT(CODELET, NAME, DEVICE, ...) \
  [[maybe_unused]] const bool CODELET##_has_##NAME = CODELET##_codelet().add(#NAME, Device::DEVICE, __VA_ARGS__)

/// StarPU's description of work that only the host can do, such as reading a file. It is not in the registry.
starpu_codelet* host_codelet();

}  // namespace startile::detail
