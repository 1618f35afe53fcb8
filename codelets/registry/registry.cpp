#include "codelets/registry/registry.hpp"

#include <algorithm>
#include <cctype>

#include "config/message.hpp"
#include "config/runtime/context.hpp"
#include "startile/codelets/implementations.hpp"

namespace startile {
namespace detail {
namespace {

std::map<std::string, AnyCodelet*, std::less<>>& codelets() {
  static std::map<std::string, AnyCodelet*, std::less<>> by_name;
  return by_name;
}

AnyCodelet& find_codelet(std::string_view name) {
  for (const std::string& key : {std::string(name) + own_suffix, std::string(name)}) {
    if (const auto found = codelets().find(key); found != codelets().end()) return *found->second;
  }
  std::vector<std::string> names;
  for (const auto& entry : codelets()) names.push_back(entry.first);
  refuse("there is no codelet {}; there are {}", quote(name), format_list(names));
}

const Implementation& find_implementation(const AnyCodelet& codelet, std::string_view name) {
  std::vector<std::string> names;
  for (const Implementation& implementation : codelet.implementations()) {
    if (implementation.name == name) return implementation;
    names.push_back(implementation.name);
  }
  refuse("codelet {} has no implementation {}; it has {}, or take auto", codelet.name(), quote(name),
         format_list(names));
}

}  // namespace

const std::map<std::string, AnyCodelet*, std::less<>>& all_codelets() { return codelets(); }

void register_codelet(AnyCodelet& codelet) { codelets()[codelet.name()] = &codelet; }

void check_name(std::string_view name) {
  constexpr std::size_t longest = 24;
  const auto allowed = [](unsigned char c) {
    return c < 128 && (std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.');
  };
  if (name.empty() || name.size() > longest || name == "auto" || !std::all_of(name.begin(), name.end(), allowed)) {
    refuse(
        "{} cannot name a codelet or implementation; take up to {} letters, digits, '_', '-' and '.', but not 'auto'",
        quote(name), longest);
  }
}

bool selections_allow(Device device) {
  return std::all_of(codelets().begin(), codelets().end(), [&](const auto& entry) {
    const AnyCodelet& codelet = *entry.second;
    return !codelet.automatic() && (codelet.selected() == nullptr || codelet.selected()->device == device);
  });
}

void check_selections(ScalarType type) {
  for (const auto& [name, codelet] : codelets()) {
    const Implementation* selected = codelet->selected();
    if (selected == nullptr || selected->kernel(type) != nullptr) continue;
    std::vector<std::string> types;
    for (const ScalarType other : scalar_types) {
      if (selected->kernel(other) != nullptr) types.emplace_back(name_of(other));
    }
    refuse("{}={} has no kernel for {}; it has {}", name, selected->name, name_of(type), format_list(types));
  }
}

void add_kernel(std::string_view codelet, std::string_view name, Device device, const std::type_info& signature,
                AnyKernel kernel) {
  AnyCodelet& found = find_codelet(codelet);
  check_name(name);
  std::array<AnyKernel, 4> kernels{};
  std::transform(found.signatures().begin(), found.signatures().end(), kernels.begin(),
                 [&](std::type_index wanted) { return wanted == signature ? kernel : nullptr; });
  if (kernels == std::array<AnyKernel, 4>{}) {
    refuse("the kernel for {}={} does not have that codelet's signature; see startile/codelets/kernel.hpp", codelet,
           name);
  }
  found.add(name, device, kernels);
}

}  // namespace detail

std::vector<ImplementationName> list_implementations() {
  std::vector<ImplementationName> names;
  for (const auto& [codelet, known] : detail::codelets()) {
    for (const detail::Implementation& own : known->implementations())
      names.push_back({codelet, own.name, own.device, own.tasks_run});
  }
  return names;
}

void select_implementation(const Runtime& runtime, std::string_view codelet, std::string_view implementation) {
  detail::AnyCodelet& found = detail::find_codelet(codelet);
  const bool automatic = implementation == "auto";
  const detail::Implementation* selected =
      implementation.empty() || automatic ? nullptr : &detail::find_implementation(found, implementation);
  if (selected != nullptr && selected->device == Device::cuda &&
      runtime.context()->world().any(runtime.context()->starpu().cuda_workers() == 0)) {
    detail::refuse("{}={} runs on a GPU, and not every rank has one", codelet, implementation);
  }
  found.select(selected, automatic);
  runtime.context()->undo_at_end(&found, [&found] { found.select(nullptr); });
}

}  // namespace startile
