#pragma once

#include <optional>
#include <startile/config/runtime.hpp>
#include <vector>

namespace startile::scalapack {

/// The process's one Runtime. It serves every grid on the same ranks, in whatever order, and ends with MPI.
class Session {
 public:
  /// Never destroyed: a program that ends without MPI_Finalize must not wait for other ranks.
  static Session& get();

  [[nodiscard]] bool serves(MPI_Comm grid) const;
  /// Collective over the grid alone. A runtime on other ranks ends first, which those need not know.
  void start(MPI_Comm grid);

  [[nodiscard]] const std::optional<Runtime>& runtime() const { return runtime_; }
  /// The runtime's rank for each of the grid's.
  [[nodiscard]] std::vector<int> ranks_of(MPI_Comm grid) const;

 private:
  Session();
  void end();

  std::optional<Runtime> runtime_;
  MPI_Group group_ = MPI_GROUP_NULL;
};

}  // namespace startile::scalapack
