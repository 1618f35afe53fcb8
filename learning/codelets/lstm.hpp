// A layer of long short-term memory, with H units.
//
//   (i, f, g, o) = (σ, σ, tanh, σ)(W x + U h_before)     c = f c_before + i g     h = o tanh(c)
//
// Its weights are [W U], where the last column of W is the biases.
#pragma once

#include "learning/codelets/steps.hpp"

namespace startile::learning {

inline constexpr int lstm_gates = 4;
/// A layer's state has this many rows for each unit, and a column for each step of each sequence.
inline constexpr int lstm_state_parts = 6;

/// The parts of a state. Going backward, each entry is replaced by what its comment says.
template <class T>
struct LstmState {
  explicit LstmState(Block<T> state) {
    const int units = state.rows / lstm_state_parts;
    const auto part = [&](int k) { return rows_of(state, k * units, units); };
    gates = rows_of(state, 0, lstm_gates * units);
    i = part(0), f = part(1), g = part(2), o = part(3), c = part(4), tanh_c = part(5);
  }

  Block<T> gates;  // all four; the loss's derivative by what went into the gate's σ or tanh
  Block<T> i, f, g, o;
  Block<T> c;       // the derivative by c_before
  Block<T> tanh_c;  // h_before
};

template <class T>
STARTILE_HOST_DEVICE T logistic(T x) {
  return 1 / (1 + std::exp(-x));
}

/// From a step's W x + U h_before, in the place of its gates, to its state and h. The first step has no c_before.
template <class T>
struct AdvanceCell {
  LstmState<T> now;
  Block<T> c_before;
  Block<T> h;

  STARTILE_HOST_DEVICE void operator()(int k, int j) const {
    const T i = now.i(k, j) = logistic(now.i(k, j));
    const T f = now.f(k, j) = logistic(now.f(k, j));
    const T g = now.g(k, j) = std::tanh(now.g(k, j));
    const T o = now.o(k, j) = logistic(now.o(k, j));
    const T c = now.c(k, j) = i * g + (c_before ? f * c_before(k, j) : T(0));
    h(k, j) = o * (now.tanh_c(k, j) = std::tanh(c));
  }
};

/// The way back. Only the sequences that go on have a column in `dc_next`.
template <class T>
struct RetreatCell {
  LstmState<T> now;
  Block<T> c_before;
  Block<const T> h_before;
  Block<T> dh;
  Block<T> dc_next;

  STARTILE_HOST_DEVICE void operator()(int k, int j) const {
    const T i = now.i(k, j), f = now.f(k, j), g = now.g(k, j), o = now.o(k, j), tanh_c = now.tanh_c(k, j);
    const T by_h = flushed(dh(k, j));
    const T by_c = flushed(by_h * o * (1 - tanh_c * tanh_c) + (j < dc_next.cols ? dc_next(k, j) : T(0)));
    now.i(k, j) = by_c * g * i * (1 - i);
    now.f(k, j) = c_before ? by_c * c_before(k, j) * f * (1 - f) : T(0);
    now.g(k, j) = by_c * i * (1 - g * g);
    now.o(k, j) = by_h * tanh_c * o * (1 - o);
    now.c(k, j) = by_c * f;
    now.tanh_c(k, j) = c_before ? h_before(k, j) : T(0);
  }
};

struct LstmForward {
  static constexpr const char* name = "lstm_forward";

  template <class Backend, class T>
  static void run(const Steps& steps, In<T> weights, In<T> x, Out<T> state, Out<T> outputs) {
    const int units = outputs.rows - 1;
    const LstmState<T> all(state);
    const Block<T> h = rows_of(outputs, 0, units);
    multiply<Backend>(columns_of(weights, 0, x.rows), Op::none, steps.from(x, 0), Op::none, steps.from(all.gates, 0));
    const typename Backend::template Factor<T> u(columns_of(weights, x.rows, units), Op::none);
    for (int t = 0; t < steps.count(); ++t) {
      const LstmState<T> now(steps.at(state, t));
      if (t > 0) u.add_product(to_read(steps.at(h, t - 1, steps.width(t))), now.gates, steps.at(state, t + 1));
      Backend::each(units, steps.width(t),
                    AdvanceCell<T>{now, t > 0 ? steps.at(all.c, t - 1) : Block<T>(), steps.at(h, t)});
    }
    append_ones<Backend>(steps.from(outputs, 0));
  }
};

/// Backpropagation through time. `dh` comes with the derivatives from the layer above.
struct LstmBackward {
  static constexpr const char* name = "lstm_backward";

  template <class Backend, class T>
  static void run(const Steps& steps, In<T> weights, In<T> h, InOut<T> dh, InOut<T> state) {
    const int units = dh.rows;
    const LstmState<T> all(state);
    const typename Backend::template Factor<T> u(columns_of(weights, weights.cols - units, units), Op::transpose);
    for (int t = steps.count() - 1; t >= 0; --t) {
      const LstmState<T> now(steps.at(state, t));
      Backend::each(units, steps.width(t),
                    RetreatCell<T>{now, t > 0 ? steps.at(all.c, t - 1) : Block<T>(), steps.at(h, std::max(t - 1, 0)),
                                   steps.at(dh, t), steps.at(all.c, t + 1)});
      if (t > 0)
        u.add_product(to_read(now.gates), steps.at(dh, t - 1, steps.width(t)), steps.at(state, std::max(t - 2, 0)));
    }
  }
};

/// The derivatives by [W U], from a state that has gone backward.
struct LstmGradient {
  static constexpr const char* name = "lstm_gradient";

  template <class Backend, class T>
  static void run(const Steps& steps, In<T> state, In<T> x, Out<T> gradient) {
    const LstmState<const T> all(steps.from(state, 0));
    multiply<Backend>(all.gates, Op::none, steps.from(x, 0), Op::transpose, columns_of(gradient, 0, x.rows));
    multiply<Backend>(all.gates, Op::none, all.tanh_c, Op::transpose, columns_of(gradient, x.rows, all.c.rows));
  }
};

}  // namespace startile::learning
