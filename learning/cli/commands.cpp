#include "learning/cli/commands.hpp"

#include <filesystem>

#include "learning/codelets/codelets.hpp"
#include "learning/data/refuse.hpp"
#include "learning/network/load.hpp"

namespace startile::learning {
namespace {

template <class T>
void define_all_codelets() {
  define_codelets<T>();
  load_codelet<T>();
}

/// An operand may be FILE:NAME.
bool is_read_from(const std::string& operand, const std::string& file) {
  std::error_code ignored;
  return std::filesystem::equivalent(operand, file, ignored) ||
         std::filesystem::equivalent(operand.substr(0, operand.rfind(':')), file, ignored);
}

}  // namespace

std::vector<Option> with_shared_options(std::vector<Option> own) {
  own.insert(own.end(), {{"type", "f32|f64", "the precision (default: f32 to train, and the model's to predict)"},
                         {"tile", "N", "the most samples in one task (default: chosen)"},
                         {"impl", "CODELET=NAME", "choose an implementation; may be repeated"},
                         {"plugin", "LIB", "load more implementations from a shared library; may be repeated"},
                         {"trace", "DIR", "record a trace there, for 'startile trace DIR'"},
                         {"json", "", "print the report as one JSON object"},
                         {"quiet", "", "show no progress"}});
  return own;
}

std::optional<bool> wants_single_precision(const Arguments& arguments) {
  const std::optional<int> type = arguments.choice("type", std::array{"f32", "f64"});
  return type ? std::optional(*type == 0) : std::nullopt;
}

void choose_implementations(const Runtime& runtime, const Arguments& arguments, bool is_single_precision) {
  is_single_precision ? define_all_codelets<float>() : define_all_codelets<double>();
  for (const std::string& path : arguments.texts("plugin")) load_plugin(runtime, path);
  for (const std::string& item : arguments.items("impl")) {
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos || equals + 1 == item.size()) refuse("--impl takes CODELET=NAME, not {:?}", item);
    select_implementation(runtime, item.substr(0, equals), item.substr(equals + 1));
  }
}

std::optional<std::string> output_file(const Runtime& runtime, const Arguments& arguments, const std::string& option,
                                       const std::string& extension) {
  std::optional<std::string> path = arguments.text(option);
  if (!path) return path;
  if (!path->ends_with(extension))
    refuse("--{} writes a {} file, and {:?} has another ending", option, extension, *path);
  std::vector<std::string> inputs = arguments.texts("test");
  for (std::size_t k = 0; arguments.operand(k); ++k) inputs.push_back(*arguments.operand(k));
  runtime.together([&] {
    for (const std::string& input : inputs) {
      if (is_read_from(input, *path)) refuse("--{} would overwrite the input {}; name another file", option, input);
    }
  });
  check_writable(runtime, *path);
  return path;
}

}  // namespace startile::learning
