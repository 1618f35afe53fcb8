#include "tasks/sparse/sparse_operator.hpp"

#include <algorithm>

#include "codelets/sparse/spmv.hpp"
#include "config/message.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {

template <Scalar T>
SparseOperator<T>::SparseOperator(const SparseBlocks<T>& a, bool hermitian, const Tiling& inputs, Real<T> factor)
    : context_(a.context), first_block_(a.first_block), hermitian_(hermitian) {
  std::vector<HalfBlock<T>> halves(hermitian ? a.own_blocks : 0);
  std::vector<std::vector<Coupling<T>>> couplings(a.own_blocks);
  context_->pool().together("pack", a.own_blocks, [&](Index k) {
    if (hermitian) halves[k] = pack_lower(a.block(k));
    couplings[k] = find_couplings(a.block(k), inputs.rows, !hermitian);
    for (Coupling<T>& coupling : couplings[k]) {
      for (T& value : coupling.values) value *= factor;
    }
  });
  halo_.emplace(context_, inputs, point_into_halo<T>(inputs, context_->rank(), couplings));
  for (auto& [format, starts, offsets, values] : halves) {
    interiors_.push_back(
        {format, {context_, std::move(starts)}, {context_, std::move(offsets)}, {context_, std::move(values)}});
  }
  for (std::vector<Coupling<T>>& of_block : couplings) exteriors_.emplace_back(context_, std::move(of_block));
}

template <Scalar T>
void SparseOperator<T>::submit_product_and_dot(const Matrix<T>& x, Matrix<T>& y, Reduction& sums) {
  multiply(x, y, hermitian_ ? &sums : nullptr);
  if (!hermitian_) dot(x, y, sums);
}

template <Scalar T>
void SparseOperator<T>::multiply(const Matrix<T>& x, Matrix<T>& y, Reduction* sums) {
  Tiles<T>& in = x.tiles();
  Tiles<T>& out = y.tiles();
  const auto terms = [&](Index i) { return sums != nullptr ? sums->terms(i) : Tile<Terms>(); };
  halo_->exchange(in);
  if (!hermitian_) scale<T>(0, y);
  Index i = first_block_;
  for (const auto& [format, starts, offsets, values] : interiors_) {
    submit<T>(spmv_codelet(), format, starts.tile(), offsets.tile(), values.tile(), in(i), out(i), terms(i));
    ++i;
  }
  i = first_block_;
  for (const Exterior<T>& exterior : exteriors_) {
    exterior.multiply({}, in, *halo_, out(i), sums != nullptr ? in(i) : Tile<T>(), terms(i));
    ++i;
  }
}

template <Scalar T>
std::string SparseOperator<T>::storage() const {
  const std::array<std::string, 4> names{"diagonals", "patches", "16-bit slices", "32-bit slices"};
  std::array<int, 4> counts{};
  for (const Interior& interior : interiors_) ++counts.at(static_cast<std::size_t>(interior.format));
  context_->world().sum_each(std::span<int>(counts));
  std::vector<std::string> used;
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (counts.at(k) > 0) used.push_back(names.at(k));
  }
  return format_list(used);
}

template <Scalar T>
double SparseOperator<T>::bytes() const {
  double bytes = 0;
  for (const Interior& part : interiors_) bytes += part.starts.bytes() + part.offsets.bytes() + part.values.bytes();
  for (const Exterior<T>& part : exteriors_) bytes += part.bytes();
  return context_->world().sum(bytes);
}

#define INSTANTIATE(T) template class SparseOperator<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
