#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "startile/codelets/implementations.hpp"
#include "startile/data/matrix.hpp"

namespace startile {

namespace detail {

class AnyCodelet;

struct OwnOperand {
  TileId tile;
  bool reads;
  bool writes;
};

template <class Operand>
struct OperandTraits;
template <template <class> class Mode, Scalar T>
struct OperandTraits<Mode<T>> {
  static constexpr bool reads = !std::is_same_v<Mode<T>, Out<T>>;
  static constexpr bool writes = !std::is_same_v<Mode<T>, In<T>>;
  using Given = TileRef<std::conditional_t<writes, T, const T>>;

  static Mode<T> from(const Block<char>& memory) {
    return {{reinterpret_cast<T*>(memory.data), memory.rows, memory.cols, memory.ld}};
  }
};

AnyCodelet& define_codelet(std::string_view name, const std::type_info& signature, AnyKernel reference);
void submit_own(AnyCodelet& codelet, std::initializer_list<OwnOperand> operands,
                std::function<void(AnyKernel, const Block<char>*)> call);

}  // namespace detail

/// An operation of your own on tiles. Its name works like those of Startile's codelets, in add_implementation,
/// select_implementation, performance models and traces.
template <class Arguments, class... Operands>
class Codelet {
  static_assert(sizeof...(Operands) >= 1 && sizeof...(Operands) <= 16, "a kernel takes 1 to 16 tiles");

 public:
  using Kernel = void(const Arguments&, Operands...);

  /// `reference` runs on CPUs. Throws InputError if the name belongs to a codelet with another reference.
  Codelet(std::string_view name, void (*reference)(const Arguments&, Operands...))
      : codelet_(&detail::define_codelet(name, typeid(Kernel), reinterpret_cast<detail::AnyKernel>(reference))) {}

  /// Collective. Submits a task, with a copy of the arguments. It runs once earlier tasks allow, on the rank that owns
  /// the tiles it writes; the others travel there. Throws InputError if it would write tiles of two ranks.
  void submit(const Arguments& arguments, const typename detail::OperandTraits<Operands>::Given&... tiles) const {
    detail::submit_own(
        *codelet_, {{tiles.id, detail::OperandTraits<Operands>::reads, detail::OperandTraits<Operands>::writes}...},
        [arguments](detail::AnyKernel kernel, const Block<char>* memory) {
          call(reinterpret_cast<Kernel*>(kernel), arguments, memory, std::index_sequence_for<Operands...>());
        });
  }

 private:
  template <std::size_t... Places>
  static void call(Kernel* kernel, const Arguments& arguments, const Block<char>* memory,
                   std::index_sequence<Places...> /*places*/) {
    kernel(arguments, detail::OperandTraits<Operands>::from(memory[Places])...);
  }

  detail::AnyCodelet* codelet_;
};

}  // namespace startile
