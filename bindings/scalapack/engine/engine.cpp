#include <cstdio>

#include "bindings/scalapack/engine/operation.hpp"
#include "bindings/scalapack/engine/session.hpp"

namespace startile::scalapack {
namespace {

/// Returns the error of a call that has changed nothing. Other errors leave it.
template <Scalar T>
std::optional<std::string> attempt(const Session& session, MPI_Comm grid, Call<T>& call) {
  call.a.ranks = call.b.ranks = call.c.ranks = session.ranks_of(grid);
  int point = 0;
  MPI_Comm_rank(grid, &point);
  Operation<T> operation(*session.runtime(), grid, point, call);
  try {
    operation.compute();
  } catch (const Error& error) {
    if (!operation.is_untouched()) throw;
    const std::string message = error.what();
    return message.substr(0, message.find(';'));  // without its advice, which is about the command's options
  }
  operation.deliver();
  return std::nullopt;
}

std::optional<std::string> run(MPI_Comm grid, bool starts, AnyCall any_call) {
  Session& session = Session::get();
  try {
    if (starts) session.start(grid);
  } catch (const Error& error) {
    return error.what();
  }
  try {
    session.runtime()->resume();
    std::optional<std::string> obstacle =
        std::visit([&](auto& call) { return attempt(session, grid, call); }, any_call);
    if (obstacle) session.runtime()->wait();
    session.runtime()->pause();
    return obstacle;
  } catch (const std::exception& error) {
    // The result is half written, and ScaLAPACK's interface has no way to say so.
    static_cast<void>(std::fprintf(stderr, "startile: a ScaLAPACK call failed midway: %s\n", error.what()));
    MPI_Abort(grid, 1);
    throw;
  }
}

}  // namespace
}  // namespace startile::scalapack

const startile::scalapack::Engine startile_scalapack_engine{
    [](MPI_Comm grid) { return startile::scalapack::Session::get().serves(grid); }, startile::scalapack::run};
