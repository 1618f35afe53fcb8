// The process's one Runtime, and what lives on it. The package lets one thread in at a time.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <startile/startile.hpp>

namespace startile::python {

class AnySolver;

/// It holds no reference to a Python object, since it may end after the interpreter.
class Session {
 public:
  /// Never destroyed: a forked child has none of the threads that the destructor would wait for.
  static Session& get() {
    static auto* session = new Session;
    return *session;
  }

  void start(const Settings& settings) {
    int has_mpi = 0;
    MPI_Initialized(&has_mpi);
    owns_mpi_ = owns_mpi_ || has_mpi == 0;
    runtime_.emplace(settings);
    if (std::exchange(process_, getpid()) == 0) end_with_mpi();
  }

  /// Throws what Runtime::close does.
  void close() {
    if (!runtime_) return;
    runtime_->resume();
    solvers.clear();
    std::exchange(runtime_, std::nullopt)->close();
  }

  [[nodiscard]] bool is_running() const { return runtime_.has_value(); }
  [[nodiscard]] const Runtime& runtime() const {
    if (!runtime_) throw InputError("the runtime has been closed");
    return *runtime_;
  }

  /// For the interpreter's end. If mpi4py started MPI, it finalises or aborts it after this, and so decides.
  void close_if_last() {
    if (owns_mpi_) close_at_end();
  }

  /// For an exit while a thread is still inside Startile: nothing is waited for, and no library is torn down under it.
  void abandon() {
    is_abandoned_ = true;
    on_exit(
        [](int status, void* /*unused*/) {
          static_cast<void>(std::fflush(nullptr));
          std::_Exit(status);
        },
        nullptr);
  }

  /// Precedes taking the interpreter's lock, which an interpreter that has ended answers by cancelling the thread.
  void stay_if_abandoned() const {
    while (is_abandoned_) ::pause();
  }

  std::map<Index, std::shared_ptr<AnySolver>> solvers;

 private:
  void close_at_end() {
    if (is_abandoned_ || getpid() != process_) return;
    try {
      close();
    } catch (const Error& error) {
      static_cast<void>(std::fprintf(stderr, "startile: %s\n", error.what()));
    }
  }

  /// MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works.
  static void end_with_mpi() {
    const auto finalising = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
      get().close_at_end();
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalising, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  }

  std::optional<Runtime> runtime_;
  pid_t process_ = 0;
  bool owns_mpi_ = false;
  std::atomic<bool> is_abandoned_ = false;
};

inline const Runtime& runtime() { return Session::get().runtime(); }

}  // namespace startile::python
