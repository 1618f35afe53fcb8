#include "startile/config/runtime.hpp"

#include "config/message.hpp"
#include "config/runtime/blas.hpp"
#include "config/runtime/context.hpp"
#include "config/runtime/mpi_session.hpp"

namespace startile {

Runtime::Runtime(const Settings& settings) {
  detail::start_mpi();
  context_ = std::make_shared<detail::Context>(settings);
}

int Runtime::rank() const { return context()->rank(); }

int Runtime::ranks() const { return context()->ranks(); }

int Runtime::cpu_workers() const { return context()->cpu_workers(); }

int Runtime::cuda_workers() const { return context()->cuda_workers(); }

std::string Runtime::scheduler() const { return context()->starpu().scheduler(); }

void Runtime::wait() const { context()->wait(); }

void Runtime::together(const std::function<void()>& step) const { context()->world().together(step); }

Index Runtime::bytes_sent() const { return context()->world().sum(context()->bytes_sent()); }

void Runtime::pause() const {
  detail::CoreSharing::allow_rest();
  if (context_) context_->memory().outdate();
}

void Runtime::interrupt() const {
  if (ranks() == 1) context()->interruption().begin();
}

void Runtime::resume() const {
  detail::CoreSharing::end_rest();
  context()->interruption().end();
}

std::string Runtime::warning() const {
  return detail::blas_kernel_warning(detail::blas_kernel(), detail::cpu_vector_unit()).value_or("");
}

const std::shared_ptr<detail::Context>& Runtime::context() const {
  if (!context_) detail::refuse("this Runtime has been closed");
  return context_;
}

void Runtime::close() {
  const detail::Communicator world(context()->world().get());
  std::exception_ptr error;
  resume();
  try {
    wait();
  } catch (const Error&) {
    error = std::current_exception();
  }
  const bool is_in_use = world.any(context_.use_count() > 1);
  if (!is_in_use) {
    if (!error) detail::Tracing::keep_losses();
    context_.reset();
  }
  if (error) std::rethrow_exception(error);
  if (is_in_use) detail::refuse("a Runtime cannot close while one of its matrices, solvers or copies exists");
  world.together(detail::Tracing::throw_loss);
}

}  // namespace startile
