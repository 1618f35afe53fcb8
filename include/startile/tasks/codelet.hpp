#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <tuple>
#include <utility>

#include "startile/codelets/implementations.hpp"
#include "startile/tasks/binding.hpp"

namespace startile {

namespace detail {

class AnyCodelet;

AnyCodelet& define_codelet(std::string_view name, const std::type_info& signature, AnyKernel reference);
void submit_own(AnyCodelet& codelet, std::initializer_list<TaskOperand> operands,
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
  void submit(const Arguments& arguments, const typename detail::Binding<Operands>::Ref&... tiles) const {
    detail::submit_own(*codelet_, {{tiles.id, detail::Binding<Operands>::access}...},
                       [arguments](detail::AnyKernel kernel, const Block<char>* memory) {
                         std::apply(reinterpret_cast<Kernel*>(kernel),
                                    std::tuple<const Arguments&, Operands...>{
                                        arguments, detail::Binding<Operands>::rebuild(1, memory)...});
                       });
  }

 private:
  detail::AnyCodelet* codelet_;
};

}  // namespace startile
