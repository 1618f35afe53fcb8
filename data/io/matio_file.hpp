// Owners of matio's handles. Only for a build with STARTILE_WITH_MATIO.
#pragma once

#include <matio.h>

#include <memory>
#include <string>
#include <utility>

namespace startile::detail {

struct MatioRelease {
  void operator()(mat_t* file) const { Mat_Close(file); }
  void operator()(matvar_t* variable) const { Mat_VarFree(variable); }
};
using MatioFile = std::unique_ptr<mat_t, MatioRelease>;
using MatioVariable = std::unique_ptr<matvar_t, MatioRelease>;

/// While it lives, the errors of matio and HDF5 come here instead of standard error. Many show in no return value.
class MatioErrors {
 public:
  MatioErrors() {
    first().clear();
    Mat_LogInitFunc("startile", [](int level, char* message) {
      if (level <= (MATIO_LOG_LEVEL_CRITICAL) && message != nullptr && first().empty()) first() = message;
    });
  }
  MatioErrors(const MatioErrors&) = delete;
  MatioErrors& operator=(const MatioErrors&) = delete;
  ~MatioErrors() { Mat_LogClose(); }

  /// The first line of the first one since the last call; empty for none.
  std::string take() {
    const std::string message = std::exchange(first(), "");
    return message.substr(0, message.find('\n'));
  }

 private:
  static std::string& first() {
    static thread_local std::string message;
    return message;
  }
};

}  // namespace startile::detail
