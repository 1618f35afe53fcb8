#include "data/sparse/sliced_block.hpp"

namespace startile::detail {
namespace {

/// `IsScalar` says that a node is one unknown.
template <class T, bool IsScalar, class W>
SlicedBlock<T> slice_nodes(const ScaledMatrix<W> matrix, Index top, Index bottom, const Axis& cuts, Index source) {
  const NodeMatrix<W>& nodes = matrix.nodes;
  const bool turns = matrix.adjoint_entries;
  const int height = IsScalar ? 1 : turns ? nodes.width : nodes.height;
  const int width = IsScalar ? 1 : turns ? nodes.height : nodes.width;
  const Index left = source >= 0 ? cuts.start(source) : 0;
  const Index cols = source >= 0 ? cuts.extent(source) : 0;
  const Index first = top / height - nodes.first_row;
  const Index end = bottom / height - nodes.first_row;
  Index entries = 0;
  for (Index i = first; i < end; ++i) entries += nodes.ends[i] - nodes.starts[i];

  SlicePacker<T> packer(bottom - top, cols, entries * height * width);
  std::vector<LooseEntry<T>> outside;
  for (Index i = first; i < end; ++i) {
    const NodeRow<W> row = nodes.row(i);
    for (int r = 0; r < height; ++r) {
      const double row_factor = matrix.row_factors != nullptr ? matrix.row_factors[i * height + r] : 1;
      const auto room = packer.open_row(Index{row.count} * width);
      int count = 0;
      for (int k = 0; k < row.count; ++k) {
        const W* entry = row.values + Index{k} * height * width;
        const Index corner = row.columns[k] * width;
        const double* factors = matrix.column_factors != nullptr
                                    ? matrix.column_factors + matrix.column_places->of(row.columns[k]) * width
                                    : nullptr;
        const auto value = [&](int c) {
          const Widened<T> given = turns ? conjugate(entry[c * height + r]) : entry[r * width + c];
          return scalar_cast<T>(given * (factors != nullptr ? row_factor * factors[c] : row_factor));
        };
        if (static_cast<std::uint64_t>(corner - left) < static_cast<std::uint64_t>(cols)) [[likely]] {
          for (int c = 0; c < width; ++c)
            room.columns[count] = static_cast<int>(corner - left) + c, room.values[count++] = value(c);
        } else {
          for (int c = 0; c < width; ++c)
            outside.push_back({static_cast<int>((i - first) * height + r), corner + c, value(c)});
        }
      }
      packer.close_row(count);
    }
  }
  return {std::move(packer).finish(), find_couplings(outside, cuts)};
}

}  // namespace

template <Scalar T, class W>
SlicedBlock<T> slice_block(const ScaledMatrix<W>& matrix, Index top, Index bottom, const Axis& cuts, Index source) {
  return (matrix.nodes.entry_size() == 1 ? slice_nodes<T, true, W> : slice_nodes<T, false, W>)(matrix, top, bottom,
                                                                                               cuts, source);
}

#define INSTANTIATE(T) \
  template SlicedBlock<T> slice_block(const ScaledMatrix<Widened<T>>&, Index, Index, const Axis&, Index);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)
template SlicedBlock<float> slice_block(const ScaledMatrix<float>&, Index, Index, const Axis&, Index);
template SlicedBlock<std::complex<float>> slice_block(const ScaledMatrix<std::complex<float>>&, Index, Index,
                                                      const Axis&, Index);

}  // namespace startile::detail
