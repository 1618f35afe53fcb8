// startile-learn has two kernels, which call a function object for each entry. Their twins call the same object.
#include "learning/codelets/codelets.hpp"
#include "tests/gpu/stand_in/twin.hpp"

namespace startile::stand_in {
namespace {

using namespace learning;

template <class T>
void relocate(Block<T>& block, int device) {
  block = block_behind(block, device);
}

template <class T>
void relocate(LstmState<T>& state, int device) {
  for (Block<T>* part : {&state.gates, &state.i, &state.f, &state.g, &state.o, &state.c, &state.tanh_c})
    relocate(*part, device);
}

/// `Blocks` are those members of the object that point into the device.
template <class Entry, auto... Blocks>
void each_twin(int device, int rows, int cols, Entry entry) {
  (relocate(entry.*Blocks, device), ...);
  PlainLoops::each(rows, cols, entry);
}

template <class Term, auto... Blocks>
void add_up_twin(int device, int rows, int cols, Term term, double* total) {
  (relocate(term.*Blocks, device), ...);
  PlainLoops::add_up(rows, cols, term, behind(total, 1, 1, 1, device));
}

template <class T>
std::function<void()> learning_twin_in(const std::string& name, void** arguments, int device) {
#define TWIN(KERNEL, NAME, TYPE, ...)                                                 \
  if (name.find(#KERNEL "_kernel<startile::learning::" #NAME) != std::string::npos) { \
    using E = TYPE;                                                                   \
    return bound(KERNEL##_twin<E, __VA_ARGS__>, device, arguments);                   \
  }
#define EACH(NAME, ...) TWIN(each, NAME, NAME<T>, __VA_ARGS__)
#define ADD_UP(NAME, ...) TWIN(add_up, NAME, NAME<T>, __VA_ARGS__)
  EACH(FillEntry, &E::to);
  EACH(CopyEntry, &E::from, &E::to);
  EACH(AdvanceCell, &E::now, &E::c_before, &E::h);
  EACH(RetreatCell, &E::now, &E::c_before, &E::h_before, &E::dh, &E::dc_next);
  EACH(RectifyEntry, &E::input, &E::y);
  EACH(SoftmaxColumn, &E::z);
  EACH(MomentumEntry, &E::factor, &E::gradient, &E::velocity, &E::weights);
  EACH(AdamEntry, &E::factor, &E::gradient, &E::mean, &E::square, &E::weights);
  EACH(PackEntry, &E::panel, &E::packed);
  EACH(DampEntry, &E::own_mean, &E::other_mean, &E::packed, &E::tile);
  TWIN(each, ClipEntry, ClipEntry, &E::value);
  ADD_UP(CrossEntropyColumn, &E::z, &E::labels);
  ADD_UP(ProductEntry, &E::x, &E::y);
  ADD_UP(DiagonalEntry, &E::packed);
  return {};
}

}  // namespace

std::function<void()> learning_twin(const std::string& name, void** arguments, int device) {
  const bool is_double = name.find("<double>") != std::string::npos;
  return (is_double ? learning_twin_in<double> : learning_twin_in<float>)(name, arguments, device);
}

}  // namespace startile::stand_in
