// startile._native: what the package cannot do in Python. _native.pyi lists it.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "solver.hpp"

namespace startile::python {
namespace {

nb::dict start(std::optional<int> communicator, int workers, const std::string& scheduler, const nb::bytes& trace,
               Index memory, const nb::bytes& scratch) {
  const Settings settings{.communicator = communicator ? MPI_Comm_f2c(*communicator) : MPI_COMM_SELF,
                          .cpu_workers = workers,
                          .scheduler = scheduler,
                          .trace = path_from(trace),
                          .memory = memory,
                          .scratch = path_from(scratch)};
  without_python([&] { Session::get().start(settings); });
  nb::dict facts;
  facts["rank"] = runtime().rank();
  facts["ranks"] = runtime().ranks();
  facts["cpu_workers"] = runtime().cpu_workers();
  facts["cuda_workers"] = runtime().cuda_workers();
  facts["scheduler"] = runtime().scheduler();
  facts["warning"] = runtime().warning();
  runtime().pause();
  return facts;
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.data();
}

void matmul(char type, nb::handle a, nb::handle b, nb::handle c) {
  visit_type(type, [&]<Scalar T>(T /*zero*/) {
    const Operand<T> left = operand_from<T>(a);
    const Dense<T> right(b);
    const Dense<T> result(c);
    const auto* sparse = std::get_if<Compressed<T>>(&left);
    without_python([&] {
      sparse ? multiply_into(*sparse, right, result) : multiply_into(std::get<Dense<T>>(left), right, result);
    });
  });
}

/// Writes to `l` only after a success.
nb::dict factor(char type, nb::handle a, nb::handle l) {
  Outcome outcome;
  visit_type(type, [&]<Scalar T>(T /*zero*/) {
    const Dense<T> given(a);
    const Dense<T> wanted(l);
    without_python([&] {
      const Layout layout = plan_cholesky<T>(runtime(), given.cols).layout;
      const Tiled<T> source(given, layout);
      const auto load = [&](Matrix<T>& into) { copy<T>(source, into); };
      const CholeskyResult<T> found = checked_cholesky<T>(runtime(), {given.cols, given.cols, load}, {layout});
      outcome.result = {.status = found.status, .relative_residual = NAN, .message = found.message};
      outcome.summary = {.method = Method::cholesky, .log_determinant = found.log_determinant};
      if (!found.matrix) return;
      Matrix<T> result = wanted.wrap(layout);
      copy(*found.matrix, result);
      runtime().wait();
    });
  });
  return fields_of(outcome);
}

/// A callback may release a solver that is at work, so each call holds a share of it.
std::shared_ptr<AnySolver> solver_at(Index key) { return Session::get().solvers.at(key); }

void set_up(Index key, char type, nb::handle a, const nb::dict& options) {
  std::shared_ptr<AnySolver> solver;
  visit_type(type, [&]<Scalar T>(T /*zero*/) { solver = std::make_shared<TypedSolver<T>>(options); });
  solver->take(a);
  Session::get().solvers[key] = solver;
}

nb::dict summary(Index key) {
  nb::dict fields;
  add_summary(fields, solver_at(key)->summary());
  return fields;
}

std::vector<std::tuple<std::string, std::string, bool>> kernels() {
  std::vector<std::tuple<std::string, std::string, bool>> all;
  for (const ImplementationName& own : list_implementations())
    all.emplace_back(own.codelet, own.name, own.device == Device::cuda);
  return all;
}

/// A message may hold a file's name, in any encoding.
void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
    const bool is_input = dynamic_cast<const InputError*>(&error) != nullptr;
    PyErr_SetObject(is_input ? PyExc_ValueError : PyExc_RuntimeError, message.ptr());
  }
}

void define_session(nb::module_& m) {
  m.def("start", start, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  m.def("close", [] { without_python([] { Session::get().close(); }); });
  m.def("is_running", [] { return Session::get().is_running(); });
  m.def("abandon", [] { Session::get().abandon(); });
  m.def("pause", [] { runtime().pause(); });
  m.def("resume", [] { runtime().resume(); });
  m.def("interrupt", [] { runtime().interrupt(); });
  m.def("mpi_version", mpi_version);
  Py_AtExit([] { Session::get().close_if_last(); });
}

void define_solvers(nb::module_& m) {
  m.def("set_up", set_up);
  m.def("update", [](Index key, nb::handle a) { solver_at(key)->take(a); });
  m.def("solve", [](Index key, nb::handle b, nb::handle x) { return fields_of(solver_at(key)->solve(b, x)); });
  m.def("solution_so_far", [](Index key, nb::handle x) { solver_at(key)->solution_so_far(x); });
  m.def("save_factors", [](Index key, const nb::bytes& path) { solver_at(key)->save_factors(path_from(path)); });
  m.def("summary", summary);
  m.def("has_solver", [](Index key) { return Session::get().solvers.contains(key); });
  m.def("release", [](Index key) { Session::get().solvers.erase(key); });
  m.def("progress", [] { return std::tuple{latest_iteration.load(), latest_residual.load()}; });
  m.def("reset_progress", [] { latest_iteration = 0; });
}

void define_kernels(nb::module_& m) {
  m.def("kernels", kernels);
  m.def("select_kernel",
        [](const std::string& codelet, const std::string& name) { select_implementation(runtime(), codelet, name); });
  m.def("load_plugin",
        [](const nb::bytes& path) { without_python([name = path_from(path)] { load_plugin(runtime(), name); }); });
}

}  // namespace
}  // namespace startile::python

NB_MODULE(_native, m) {  // NOLINT(performance-unnecessary-value-param)
  using namespace startile::python;
  nb::register_exception_translator(translate);
  define_session(m);
  define_solvers(m);
  define_kernels(m);
  m.def("matmul", matmul);
  m.def("cholesky", factor);
}
