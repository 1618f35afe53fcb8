#pragma once

#include <nlohmann/json.hpp>

#include "learning/cli/arguments.hpp"
#include "learning/network/quality.hpp"
#include "learning/training/stopwatch.hpp"

namespace startile::learning {

inline constexpr int exit_numerical_failure = 3;

/// What a command tells: fields for --json, and aligned lines for people.
class Report {
 public:
  Report(const Runtime& runtime, const Arguments& arguments, const std::string& command)
      : runtime_(runtime), as_json_(arguments.has("json")), fields_{{"command", command}} {}

  /// A number that is not finite becomes null.
  void field(const std::string& name, nlohmann::ordered_json value) { fields_[name] = std::move(value); }
  void line(const std::string& label, const std::string& text);

  /// Returns what `work` does, and adds its time to the field NAME_seconds.
  template <class Work>
  auto timed(const std::string& name, const Work& work) {
    const Stopwatch watch;
    const auto note = [&](void* /*any*/) { add_seconds(name, watch.seconds()); };
    const std::unique_ptr<void, decltype(note)> at_the_end(this, note);
    return work();
  }
  void add_seconds(const std::string& name, double seconds) { seconds_[name] += seconds; }
  [[nodiscard]] double seconds(const std::string& name) { return seconds_[name]; }

  void describe(const Architecture& architecture, bool is_single_precision);
  void describe(const Quality& quality);

  /// Collective. Prints it, and returns the exit code. A status other than ok comes with a message.
  int finish(const std::string& status = "ok", const std::string& message = "");

 private:
  const Runtime& runtime_;
  bool as_json_;
  nlohmann::ordered_json fields_;
  std::string lines_;
  std::map<std::string, double> seconds_;
};

/// Throws SystemError if standard output does not take it.
void print(const std::string& text);

}  // namespace startile::learning
