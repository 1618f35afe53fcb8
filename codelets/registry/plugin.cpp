#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "codelets/registry/registry.hpp"
#include "config/message.hpp"
#include "config/runtime/context.hpp"

namespace startile {
namespace detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_missing_plugin(const fs::path& path) {
  constexpr std::size_t most_listed = 12;
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  std::vector<std::string> libraries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator(); entry.increment(error)) {
    if (entry->path().extension() == ".so") libraries.push_back(quote(entry->path().filename().string()));
  }
  std::sort(libraries.begin(), libraries.end());
  if (libraries.size() > most_listed) {
    libraries.resize(most_listed);
    libraries.emplace_back("and more");
  }
  refuse("there is no plug-in {}; the folder {} has {}", path.string(), folder.string(),
         libraries.empty() ? "no .so file" : format_list(libraries));
}

void check_plugin_version(void* library, const std::string& path) {
  const auto* version = static_cast<const int*>(dlsym(library, "startile_plugin_version"));
  if (version == nullptr) refuse("{} is no plug-in: it has no STARTILE_PLUGIN", path);
  if (*version != plugin_version) {
    refuse("{} is built for version {} of the plug-in interface, and this Startile has version {}; rebuild it", path,
           *version, plugin_version);
  }
}

/// A bare name is a file in this folder, or else on the library path.
void* open_plugin(const std::string& path) {
  std::error_code ignored;
  const bool exists = fs::exists(path, ignored);
  if (path.empty()) refuse_missing_plugin(path);
  const std::string file = exists ? fs::absolute(path).string() : path;
  if (void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  const std::string reason = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread
  // One of another version may name functions that are not here, and its version says more than their names.
  if (void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) check_plugin_version(library, path);
  if (!exists && reason.starts_with(path + ":")) refuse_missing_plugin(path);
  refuse("cannot load the plug-in {}: {}", path, reason);
}

void start_plugin(const std::string& path) {
  void* library = open_plugin(path);
  check_plugin_version(library, path);
  const auto start = reinterpret_cast<void (*)()>(dlsym(library, "startile_plugin_start"));
  if (start == nullptr) refuse("{} is no plug-in: it has no STARTILE_PLUGIN", path);
  try {
    start();
  } catch (const std::exception& error) {
    refuse("the plug-in {} failed: {}", path, error.what());
  }
}

}  // namespace
}  // namespace detail

void load_plugin(const Runtime& runtime, const std::string& path) {
  const detail::Communicator& world = runtime.context()->world();
  world.together([&] { detail::start_plugin(path); });
  std::string names;
  for (const auto& [name, codelet] : detail::all_codelets()) {
    for (const detail::Implementation& implementation : codelet->implementations()) {
      names += name + "=" + implementation.name + " ";
    }
  }
  if (world.any(world.broadcast(names) != names)) {
    detail::refuse("the plug-in {} does not add the same implementations on every rank", path);
  }
}

}  // namespace startile
