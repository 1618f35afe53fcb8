#pragma once

#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "startile/codelets/kernel.hpp"
#include "startile/config/runtime.hpp"

namespace startile {

namespace detail {
using AnyKernel = void (*)();
void add_kernel(std::string_view codelet, std::string_view name, Device device, const std::type_info& signature,
                AnyKernel kernel);
}  // namespace detail

/// Collective. Runs this runtime's later tasks of a codelet with the named implementation, and so only on its kind of
/// device.
/// Scalar types for which it has no kernel keep the default. An empty name restores the default, and "auto" lets a
/// model-driven scheduler choose. Throws InputError, with the names that exist, for an unknown one.
void select_implementation(const Runtime& runtime, std::string_view codelet, std::string_view implementation);

struct ImplementationName {
  std::string codelet;
  std::string name;
  Device device;
  /// How many tasks it has run on this rank.
  Index tasks = 0;
};

/// All that select_implementation takes, with those of plug-ins and your own, in the order of the codelets' names.
std::vector<ImplementationName> list_implementations();

/// Gives an implementation of a codelet its kernel for one scalar type: the one that the kernel's signature has.
/// Throws InputError if that is not the codelet's signature, or if the name has another kernel for that type.
template <class... Parameters>
void add_implementation(std::string_view codelet, std::string_view name, Device device, void (*kernel)(Parameters...)) {
  detail::add_kernel(codelet, name, device, typeid(void(Parameters...)), reinterpret_cast<detail::AnyKernel>(kernel));
}

/// Collective. Loads a shared library for good, and runs its STARTILE_PLUGIN. Throws InputError if that fails.
void load_plugin(const Runtime& runtime, const std::string& path);

/// The version of the interface between Startile and its plug-ins.
inline constexpr int plugin_version = 1;

}  // namespace startile

/// Starts the body that a plug-in runs when it is loaded: STARTILE_PLUGIN { startile::add_implementation(...); }
#define STARTILE_PLUGIN                                                                                   \
  extern "C" [[gnu::visibility("default")]] const int startile_plugin_version = startile::plugin_version; \
  extern "C" [[gnu::visibility("default")]] void startile_plugin_start()
