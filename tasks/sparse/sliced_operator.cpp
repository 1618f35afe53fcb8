#include "tasks/sparse/sliced_operator.hpp"

#include "tasks/submit/submit.hpp"

namespace startile::detail {

template <Scalar T>
void SlicedOperator<T>::pack(const std::shared_ptr<Context>& context, const Tiling& outputs, const Tiling& inputs,
                             const std::function<Index(Index)>& source,
                             const std::function<SlicedBlock<T>(Index)>& slice) {
  const std::vector<Index> own = outputs.rows_of(context->rank());
  std::vector<SlicedRows<T>> insides(own.size());
  std::vector<std::vector<Coupling<T>>> outsides(own.size());
  context->pool().together("pack", std::ssize(own), [&](Index k) {
    SlicedBlock<T> block = slice(own[k]);
    insides[k] = std::move(block.inside);
    outsides[k] = std::move(block.outside);
  });
  halo_.emplace(context, inputs, point_into_halo<T>(inputs, context->rank(), outsides));
  for (std::size_t k = 0; k < own.size(); ++k) {
    auto& [slices, words, values] = insides[k];
    parts_.push_back({own[k],
                      source(own[k]),
                      {context, std::move(slices)},
                      {context, std::move(words)},
                      {context, std::move(values)},
                      {context, std::move(outsides[k])}});
  }
}

template <Scalar T>
void SlicedOperator<T>::multiply(const SlicedArguments& factors, Tiles<T>& x, Tiles<T>* u, Tiles<T>* v, Tiles<T>& y) {
  const auto block_of = [](Tiles<T>* vector, Index i) {
    return vector != nullptr && i >= 0 ? (*vector)(i) : Tile<T>();
  };
  halo_->exchange(x);
  for (const Part& part : parts_) {
    submit<T>(spmv_sliced_codelet(), factors, part.slices.tile(), part.words.tile(), part.values.tile(),
              block_of(&x, part.source), block_of(u, part.block), block_of(v, part.block), y(part.block));
  }
  for (const Part& part : parts_) part.outside.multiply({factors.alpha}, x, *halo_, y(part.block));
}

template <Scalar T>
double SlicedOperator<T>::bytes() const {
  double bytes = 0;
  for (const Part& part : parts_)
    bytes += part.slices.bytes() + part.words.bytes() + part.values.bytes() + part.outside.bytes();
  return bytes;
}

#define INSTANTIATE(T) template class SlicedOperator<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
