// What the front hands to the engine.
#pragma once

#include <mpi.h>

#include <optional>
#include <startile/config/triangle.hpp>
#include <startile/data/block_cyclic.hpp>
#include <string>
#include <variant>

namespace startile::scalapack {

enum class Routine { gemm, syrk, herk, trsm, potrf, potrs, posv, getrf, getrs, gesv };

/// Valid arguments, by ScaLAPACK's names. Each routine sets those that it has.
template <Scalar T>
struct Call {
  Routine routine;
  Op op_a = Op::none;
  Op op_b = Op::none;
  Triangle triangle = Triangle::lower;
  Side side = Side::left;
  Diagonal diagonal = Diagonal::stored;
  T alpha = 1;
  T beta = 0;
  BlockCyclic<T> a{};
  BlockCyclic<T> b{};
  BlockCyclic<T> c{};
  int* pivots = nullptr;
  int* info = nullptr;
};

using AnyCall = std::variant<Call<float>, Call<double>, Call<std::complex<float>>, Call<std::complex<double>>>;

/// A grid is a communicator, whose ranks go through it row by row.
struct Engine {
  /// Whether this rank's runtime is running on the grid's ranks.
  bool (*serves)(MPI_Comm grid);
  /// Collective. Makes the call, or returns why not, with nothing changed. `starts` asks for a new runtime.
  std::optional<std::string> (*run)(MPI_Comm grid, bool starts, AnyCall call);
};

}  // namespace startile::scalapack

/// All that the engine's file offers.
extern "C" const startile::scalapack::Engine startile_scalapack_engine;
