// Leaving the interpreter for a long call, and coming back to it from within one.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>

#include "session.hpp"

namespace startile::python {

namespace nb = nanobind;

/// What Python code has raised within this thread's call. Startile passes on only its text.
inline thread_local std::exception_ptr raised;

/// Calls work() without the interpreter's lock. If Python code raised an exception meanwhile, it throws that one.
template <class Work>
void without_python(const Work& work) {
  std::exception_ptr error;
  std::exception_ptr outer = std::exchange(raised, nullptr);
  {
    const nb::gil_scoped_release released;
    try {
      work();
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    Session::get().stay_if_abandoned();
  }
  if (const std::exception_ptr own = std::exchange(raised, std::move(outer))) error = own;
  if (error) std::rethrow_exception(error);
}

/// Calls work() with the lock, from within without_python. What it raises becomes an Error for Startile.
template <class Work>
void with_python(const Work& work) {
  Session::get().stay_if_abandoned();
  const nb::gil_scoped_acquire acquired;
  try {
    work();
  } catch (const nb::python_error& error) {
    if (!raised) raised = std::current_exception();
    throw SystemError("Python code on rank " + std::to_string(runtime().rank()) + " raised " +
                      nb::repr(error.value()).c_str());
  }
}

}  // namespace startile::python
