#include "tasks/sparse/renumbering.hpp"

#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {

Renumbering::Renumbering(std::shared_ptr<Context> context, const Tiling& vectors, Permutation permutation)
    : context_(std::move(context)),
      vectors_(vectors),
      permutation_(std::move(permutation)),
      tops_(context_->world().running_sums(std::ssize(permutation_.old_of_new))),
      inward_(context_->world(), tops_, {permutation_.old_of_new}),
      outward_(context_->world(), tops_, {permutation_.new_of_old}) {}

std::uint64_t Renumbering::fingerprint() const {
  std::uint64_t sum = 0;
  std::uint64_t row = tops_[context_->rank()];
  for (const Index old : permutation_.old_of_new) sum += std::rotl(++row * 0x9e3779b97f4a7c15U, 32) * old;
  return context_->world().sum(sum);
}

template <Scalar T>
void Renumbering::gather(const Matrix<T>& from, Index from_col, Matrix<T>& to, Index to_col,
                         const Buffer<Index>& sources, const Ghosts& places) const {
  const Index top = tops_[context_->rank()];
  ColumnBuffer<T> column(context_, vectors_);
  Buffer<T> values(places.size());
  visit_tiles<In>("renumber", column.read(from, from_col).tiles(), [&](In<T> part, Index first, Index /*left*/) {
    std::copy_n(part.data, part.rows, &values[first - top]);
  });
  places.fill(values);
  column.write(to, to_col, false, [&](Matrix<T>& vector) {
    visit_tiles<Out>("renumber", vector.tiles(), [&](Out<T> part, Index first, Index /*left*/) {
      for (int i = 0; i < part.rows; ++i) part[i] = values[places.of(sources[first - top + i])];
    });
  });
}

#define INSTANTIATE(T)                                                                                               \
  template void Renumbering::gather(const Matrix<T>&, Index, Matrix<T>&, Index, const Buffer<Index>&, const Ghosts&) \
      const;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
