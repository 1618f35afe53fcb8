#include "codelets/registry.hpp"

#include "config/context.hpp"
#include "config/message.hpp"
#include "startile/codelets/implementations.hpp"

namespace startile {
namespace detail {
namespace {

std::map<std::string, AnyCodelet*, std::less<>>& codelets() {
  static std::map<std::string, AnyCodelet*, std::less<>> by_name;
  return by_name;
}

AnyCodelet& find_codelet(std::string_view name) {
  if (const auto found = codelets().find(name); found != codelets().end()) return *found->second;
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
  refuse("codelet {} has no implementation {}; it has {}", codelet.name(), quote(name), format_list(names));
}

}  // namespace

const std::map<std::string, AnyCodelet*, std::less<>>& all_codelets() { return codelets(); }

void register_codelet(AnyCodelet& codelet) { codelets()[codelet.name()] = &codelet; }

void reset_task_counts() {
  for (const auto& entry : codelets()) {
    for (const Implementation& implementation : entry.second->implementations()) implementation.tasks_run = 0;
  }
}

}  // namespace detail

void select_implementation(const Runtime& runtime, std::string_view codelet, std::string_view implementation) {
  detail::AnyCodelet& found = detail::find_codelet(codelet);
  const detail::Implementation* selected =
      implementation.empty() ? nullptr : &detail::find_implementation(found, implementation);
  if (selected != nullptr && selected->device == detail::Device::cuda &&
      runtime.context()->world().any(runtime.context()->starpu().cuda_workers() == 0)) {
    detail::refuse("{}={} runs on a GPU, and not every rank has one", codelet, implementation);
  }
  found.select(selected);
}

}  // namespace startile
