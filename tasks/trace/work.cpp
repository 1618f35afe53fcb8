#include "tasks/trace/work.hpp"

#include <algorithm>
#include <map>

#include "codelets/dense/cholesky.hpp"
#include "codelets/dense/gemm.hpp"
#include "codelets/dense/lu.hpp"
#include "codelets/dense/qr.hpp"
#include "codelets/dense/symm.hpp"
#include "codelets/dense/symv.hpp"
#include "codelets/dense/triangular.hpp"
#include "codelets/krylov/basis.hpp"
#include "codelets/sparse/halo.hpp"
#include "codelets/vector/copy.hpp"

namespace startile::detail {
namespace {

// A counter has the signature of its codelet, and corrects this. It starts with no flops, and all bytes of the tiles.
thread_local Work counted_work;

double entries_in(const auto& tile) { return static_cast<double>(tile.rows) * tile.cols; }

template <class T>
void add_flops(double as_if_real) {
  counted_work.flops += as_if_real * parts<T> * parts<T>;
}

template <class T>
void leave_out(double entries) {
  counted_work.bytes -= entries * sizeof(T);
}

template <class T>
void count_gemm(const GemmArguments<T>& /*how*/, In<T> a, In<T> /*b*/, InOut<T> c) {
  add_flops<T>(2 * entries_in(a) * c.cols);
}

template <class T>
void count_herk(const HerkArguments& /*how*/, In<T> a, InOut<T> c) {
  add_flops<T>(entries_in(a) * c.cols);
}

template <class T>
void count_trsm(const TrsmArguments& how, In<T> /*a*/, InOut<T> b) {
  add_flops<T>(entries_in(b) * (how.side == Side::left ? b.rows : b.cols));
}

template <class T>
void count_potrf(const PotrfArguments& /*how*/, InOut<T> a, Out<int> /*bad_pivot*/) {
  add_flops<T>(entries_in(a) * a.cols / 3);
}

template <class T>
void count_getrf(const PanelArguments& size, InOut<T> /*panel*/, Out<int> /*pivots*/) {
  const double order = std::min(size.rows, size.cols);
  add_flops<T>(order * order * (std::max(size.rows, size.cols) - order / 3));
}

template <class T>
void count_geqrt(const PanelArguments& size, InOut<T> /*panel*/, Out<T> /*t*/) {
  add_flops<T>((3.0 * size.rows - size.cols) * size.cols * size.cols);
}

template <class T>
void count_symm_pair(const NoArguments& /*none*/, In<T> a, In<T> x, In<T> x_mirror, Out<T> /*y*/, Out<T> /*y_mirror*/) {
  add_flops<T>(2 * entries_in(a) * (x.cols + x_mirror.cols));
}

template <class T>
void count_symv(const NoArguments& /*none*/, In<T> a, In<T> /*x*/, Out<T> /*y*/) {
  leave_out<T>(entries_in(a) / 2);
}

// It cannot see the moves, so it takes each row of the top tile to have a partner.
template <class T>
void count_swap_rows(const SwapArguments& /*how*/, In<RowMove> /*moves*/, InOut<T> top, ManyInOut<T> below) {
  counted_work.bytes = std::min(below.count + 1, 2) * entries_in(top) * sizeof(T);
}

template <class T>
void count_copy(const CopyArguments& how, In<T> /*from*/, InOut<T> /*to*/) {
  counted_work.bytes = 2 * entries_in(how) * sizeof(T);
}

template <class T>
void count_basis_dots(const BasisArguments& used, In<T> basis, In<T> /*w*/, Out<Terms> /*terms*/) {
  leave_out<T>(static_cast<double>(basis.rows) * (basis.cols - used.count));
}

template <class T>
void count_basis_update(const BasisArguments& used, In<Coefficient> /*c*/, In<T> /*w*/, In<T> /*weights*/,
                        InOut<T> basis, Out<T> /*z*/, Out<Terms> /*terms*/) {
  leave_out<T>(static_cast<double>(basis.rows) * (basis.cols - used.count - 1));
}

template <class T>
void count_pick(const NoArguments& /*none*/, In<int> places, In<T> x, Out<T> /*picked*/) {
  leave_out<T>(entries_in(x) - places.rows);
}

template <class T>
void count_spmv_coupling(const CouplingArguments& /*how*/, In<CoupledRow> rows, In<SourcePlace> /*places*/,
                         In<T> values, Many<T> /*sources*/, In<T> /*x*/, InOut<T> /*y*/, InOut<Terms> /*terms*/) {
  counted_work.bytes = entries_in(rows) * (sizeof(CoupledRow) + 2 * sizeof(T)) +
                       entries_in(values) * (sizeof(SourcePlace) + 2 * sizeof(T));
}

template <template <class> class Signature>
std::pair<std::string, std::array<AnyKernel, 4>> counter(TypedCodelet<Signature>& codelet,
                                                         const std::type_identity_t<Kernels<Signature>>& kernels) {
  return {codelet.name(), untyped<Signature>(kernels)};
}

}  // namespace

Work work_of(std::string_view codelet, ScalarType type, double bytes_of_tiles,
             const std::function<void(AnyKernel)>& call) {
  static const std::map<std::string, std::array<AnyKernel, 4>, std::less<>> counters{
      counter(gemm_codelet(), STARTILE_KERNELS(count_gemm)),
      counter(herk_codelet(), STARTILE_KERNELS(count_herk)),
      counter(trsm_codelet(), STARTILE_KERNELS(count_trsm)),
      counter(potrf_codelet(), STARTILE_KERNELS(count_potrf)),
      counter(getrf_codelet(), STARTILE_KERNELS(count_getrf)),
      counter(geqrt_codelet(), STARTILE_KERNELS(count_geqrt)),
      counter(symm_pair_codelet(), STARTILE_KERNELS(count_symm_pair)),
      counter(symv_codelet(), STARTILE_KERNELS(count_symv)),
      counter(swap_rows_codelet(), STARTILE_KERNELS(count_swap_rows)),
      counter(copy_codelet(), STARTILE_KERNELS(count_copy)),
      counter(basis_dots_codelet(), STARTILE_KERNELS(count_basis_dots)),
      counter(basis_update_codelet(), STARTILE_KERNELS(count_basis_update)),
      counter(pick_codelet(), STARTILE_KERNELS(count_pick)),
      counter(spmv_coupling_codelet(), STARTILE_KERNELS(count_spmv_coupling))};
  counted_work = {0, bytes_of_tiles};
  if (const auto found = counters.find(codelet); found != counters.end())
    call(found->second.at(static_cast<std::size_t>(type)));
  return counted_work;
}

}  // namespace startile::detail
