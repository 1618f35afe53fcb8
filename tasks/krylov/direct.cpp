// A solve with the factors of A, as a cycle, so that the driver refines and judges it like any other.
#include "tasks/krylov/methods.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
class DirectSteps {
 public:
  explicit DirectSteps(const CycleRequest<T>& request) : request_(request) {}

  /// Pivots that were chosen for sparsity may cost digits which the tolerance does not ask for, but which users of a
  /// direct method expect. A second step wins them back.
  CycleResult run() {
    constexpr Index most_steps = 2;
    const System<T>& system = request_.system;
    Matrix<T>& r = request_.r;
    Matrix<T> d = vector_like(r);
    Matrix<T> product = vector_like(r);
    CycleResult state;
    const auto take_residual = [&](long double norm, bool is_done) {
      state.squared_residual = static_cast<double>(norm * norm);
      if (state.iterations == request_.limits.front().iterations) state.ending = Ending::out_of_iterations;
      if (is_done) state.ending = Ending::reached_target;
      if (request_.monitor && request_.monitor(0, state)) state.ending = Ending::stopped;
    };
    const long double first = wide_norm(r);
    for (take_residual(first, false); state.ending == Ending::none;) {
      system.inverse->apply(r, d);
      combine<T>(1, d, 1, request_.x);
      system.a->apply(d, product);
      combine<T>(-1, product, 1, r);
      const long double norm = wide_norm(r);
      take_residual(norm, ++state.iterations == most_steps || !(norm > 4 * epsilon<T> * first));
    }
    std::optional<double>& error = system.inverse->first_error;
    if (state.iterations == most_steps && !error) error = static_cast<double>(wide_norm(d) / wide_norm(request_.x));
    return state;
  }

 private:
  const CycleRequest<T>& request_;
};

}  // namespace

const KrylovMethod& direct_method() {
  static constexpr KrylovMethod method = method_of<DirectSteps>();
  return method;
}

}  // namespace startile::detail
