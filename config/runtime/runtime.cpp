#include "startile/config/runtime.hpp"

#include "config/runtime/context.hpp"
#include "config/runtime/mpi_session.hpp"

namespace startile {

Runtime::Runtime(const Settings& settings) {
  detail::start_mpi();
  context_ = std::make_shared<detail::Context>(settings);
}

int Runtime::rank() const { return context_->rank(); }

int Runtime::ranks() const { return context_->ranks(); }

int Runtime::cpu_workers() const { return context_->cpu_workers(); }

int Runtime::cuda_workers() const { return context_->cuda_workers(); }

std::string Runtime::scheduler() const { return context_->starpu().scheduler(); }

void Runtime::wait() const { context_->wait(); }

}  // namespace startile
