// A codelet is an operation on tiles: a signature that states its access modes, and named kernels of that signature.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <typeindex>
#include <vector>

#include "config/scalar.hpp"
#include "data/block.hpp"
#include "startile/codelets/implementations.hpp"

struct starpu_codelet;

namespace startile::detail {

/// Up to `capacity` operands. StarPU's trace converter overflows on tasks with many more.
template <class T, bool Changed>
struct BlockList {
  using Item = Block<std::conditional_t<Changed, T, const T>>;
  static constexpr int capacity = 12;
  int count = 0;
  Item items[capacity];  // NOLINT(*-avoid-c-arrays): device code reads it

  STARTILE_HOST_DEVICE const Item& operator[](int k) const { return items[k]; }
};

/// To read, and to change.
template <class T>
using Many = BlockList<T, false>;
template <class T>
using ManyInOut = BlockList<T, true>;

/// One kernel for each scalar type, in the order of ScalarType.
template <template <class> class Signature>
using Kernels = std::tuple<Signature<float>*, Signature<double>*, Signature<std::complex<float>>*,
                           Signature<std::complex<double>>*>;

template <template <class> class Signature>
std::array<AnyKernel, 4> untyped(const Kernels<Signature>& kernels) {
  return std::apply([](auto... kernel) { return std::array{reinterpret_cast<AnyKernel>(kernel)...}; }, kernels);
}

#define STARTILE_KERNELS(KERNEL) \
  { KERNEL<float>, KERNEL<double>, KERNEL<std::complex<float>>, KERNEL<std::complex<double>> }

/// Of four functions for f32, f64, c64 and c128, the one for T.
template <class T, class... Functions>
auto for_type(Functions... functions) {
  return std::get<static_cast<std::size_t>(scalar_type<T>)>(std::tuple{functions...});
}

struct Implementation {
  std::string name;
  Device device = Device::cpu;
  /// By ScalarType; null for a type that it lacks.
  std::array<AnyKernel, 4> kernels{};
  /// If it computes with fewer digits than its type has, the spacing of those. It then runs only when named.
  double coarse_epsilon = 0;
  mutable std::atomic<Index> tasks_run = 0;

  [[nodiscard]] AnyKernel kernel(ScalarType type) const { return kernels.at(static_cast<std::size_t>(type)); }
};

/// What a task may run on each kind of device, in the order of StarPU's slots, and StarPU's description of that.
struct Choice {
  static constexpr int most_per_device = 4;
  std::vector<const Implementation*> cpu{};
  std::vector<const Implementation*> cuda{};
  starpu_codelet* description = nullptr;

  [[nodiscard]] const std::vector<const Implementation*>& on(Device device) const {
    return device == Device::cpu ? cpu : cuda;
  }
  /// Also for plain work, which has no implementations.
  [[nodiscard]] bool runs_on(Device device) const;
};

/// What a task's argument points to: one call of a kernel, with its arguments bound.
class Invocation {
 public:
  Invocation() = default;
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;
  virtual ~Invocation() = default;
  /// Runs on a worker, with StarPU's interfaces of the operands.
  virtual void run(Device device, int slot, void** buffers) noexcept = 0;
};

/// The part of a codelet that does not depend on its signature.
class AnyCodelet {
 public:
  /// The type of a kernel, by ScalarType.
  using Signatures = std::array<std::type_index, 4>;

  AnyCodelet(std::string name, const Signatures& signatures);
  AnyCodelet(const AnyCodelet&) = delete;
  AnyCodelet& operator=(const AnyCodelet&) = delete;
  ~AnyCodelet();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Signatures& signatures() const { return signatures_; }
  /// For each device and type, the first is the default.
  [[nodiscard]] const std::list<Implementation>& implementations() const { return implementations_; }
  /// Makes the implementation if need be, and gives it those kernels that are not null.
  void add(std::string_view name, Device device, const std::array<AnyKernel, 4>& kernels, double coarse_epsilon = 0);

  /// Moves one that it has to the front.
  void make_default(std::string_view name);

  /// One of implementations(), or with null the defaults or, if `automatic`, the scheduler's choice.
  void select(const Implementation* implementation, bool automatic = false);
  [[nodiscard]] const Implementation* selected() const { return selected_; }
  [[nodiscard]] bool automatic() const { return automatic_; }
  /// The result lasts as long as the codelet.
  [[nodiscard]] const Choice& choice(ScalarType type);

 private:
  struct Description;

  [[nodiscard]] std::vector<const Implementation*> candidates(Device device, ScalarType type) const;

  std::string name_;
  Signatures signatures_;
  std::list<Implementation> implementations_;
  const Implementation* selected_ = nullptr;
  bool automatic_ = false;
  std::array<const Choice*, 4> choices_{};
  std::list<std::unique_ptr<Description>> descriptions_;
};

/// `Signature<T>` is void(arguments, operands...), each operand an In, Out, InOut or Many.
template <template <class> class Signature>
class TypedCodelet : public AnyCodelet {
 public:
  explicit TypedCodelet(std::string name)
      : AnyCodelet(std::move(name), {typeid(Signature<float>), typeid(Signature<double>),
                                     typeid(Signature<std::complex<float>>), typeid(Signature<std::complex<double>>)}) {
  }

  /// Returns true, to initialise a static with.
  bool add(std::string_view name, Device device, const Kernels<Signature>& kernels, double coarse_epsilon = 0) {
    AnyCodelet::add(name, device, untyped<Signature>(kernels), coarse_epsilon);
    return true;
  }
};

/// Declares a codelet, as a function that returns it. The registry has it from the first call on.
#define STARTILE_CODELET(NAME, SIGNATURE)            \
  inline TypedCodelet<SIGNATURE>& NAME##_codelet() { \
    static TypedCodelet<SIGNATURE> codelet(#NAME);   \
    return codelet;                                  \
  }

/// Adds an implementation when its library is loaded.
#define STARTILE_IMPLEMENT(CODELET, NAME, DEVICE, ...) \
  [[maybe_unused]] const bool CODELET##_has_##NAME = CODELET##_codelet().add(#NAME, Device::DEVICE, __VA_ARGS__)

/// For work on one kind of device that has no codelet, such as reading a file.
const Choice& plain_work(Device device);

}  // namespace startile::detail
