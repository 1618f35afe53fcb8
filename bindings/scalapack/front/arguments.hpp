// Reads ScaLAPACK's arguments. Whatever ScaLAPACK would refuse must fail here too, so that it gets to report it.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "bindings/scalapack/call.hpp"
#include "bindings/scalapack/front/grid.hpp"

namespace startile::scalapack {

/// A matrix as a routine is given it. Its part begins at (i, j), from 1.
template <Scalar T>
struct Given {
  T* local;
  int i;
  int j;
  const int* descriptor;

  [[nodiscard]] int context() const { return descriptor[1]; }
};

class Arguments {
 public:
  /// The PBLAS take more layouts than the factorisations and their solves.
  enum Use { read_by_pblas, written_by_pblas, factors, right_side };

  explicit Arguments(const ProcessGrid& grid) : grid_(grid) {}

  /// Whether all that was read is valid on this rank, and such that Startile can take it.
  [[nodiscard]] bool are_valid() const { return are_valid_; }
  /// Of those arguments that must be the same on all ranks.
  [[nodiscard]] Index fingerprint() const { return static_cast<Index>(fingerprint_ >> 1U); }

  /// The enumerator at the letter's position among `letters`.
  template <class Enum>
  Enum option(char letter, std::string_view letters) {
    const std::size_t position = letters.find(static_cast<char>(std::toupper(static_cast<unsigned char>(letter))));
    note({static_cast<Index>(position)});
    return static_cast<Enum>(require(position != std::string_view::npos) ? position : 0);
  }

  template <Scalar T>
  BlockCyclic<T> matrix(const Given<T>& given, int rows, int cols, Use use) {
    // The PBLAS know a second type, which has the size of the first block before that of the others.
    const int* entries = given.descriptor;
    const bool has_first_block = entries[0] == 2 && use < factors;
    if (!require((entries[0] == 1 || has_first_block) && given.context() == grid_.context)) return {};
    const int* rest = entries + (has_first_block ? 6 : 4);
    BlockCyclic<T> part{given.local, rest[4],
                        axis({rows, rest[0], grid_.rows, rest[2], Index{given.i} - 1, entries[4]}, entries[2], use),
                        axis({cols, rest[1], grid_.cols, rest[3], Index{given.j} - 1, entries[5]}, entries[3], use)};
    if (!are_valid_) return {};
    const bool has_cols = rest[3] == replicated || part.cols.count_before(entries[3], grid_.col) > 0;
    const Index height = rest[2] == replicated ? entries[2] : part.rows.count_before(entries[2], grid_.row);
    require(part.leading_dimension >= std::max<Index>(1, has_cols ? height : 0));
    if (use >= factors) require(part.rows.start % part.rows.block == 0);
    if (use == factors) require(part.cols.start % part.cols.block == 0 && part.rows.block == part.cols.block);
    return part;
  }

  /// The right-hand sides of a solve, whose rows must lie as those of the factors.
  template <Scalar T>
  BlockCyclic<T> beside(const BlockCyclic<T>& a, const Given<T>& given, int cols) {
    BlockCyclic<T> b = matrix(given, static_cast<int>(a.rows.size), cols, right_side);
    require(are_valid_ && b.rows.block == a.rows.block &&
            b.rows.place_of(b.rows.start) == a.rows.place_of(a.rows.start));
    return b;
  }

  bool require(bool condition) { return are_valid_ = are_valid_ && condition; }

 private:
  /// As a source, it says that every place has all. The first place's copy then stands for them.
  static constexpr int replicated = -1;

  CyclicAxis axis(CyclicAxis given, Index whole, Use use) {
    note({given.size, given.start, whole, given.block, given.first_block, given.source});
    require(given.size >= 0 && given.start >= 0 && given.start + given.size <= whole);
    require(given.block >= 1 && given.first_block >= 1 && given.source < given.places);
    if (given.source != replicated || use >= factors) {
      require(given.source >= 0);
      return given;
    }
    require(use == read_by_pblas || given.places == 1);
    return {given.size, std::max<Index>(whole, 1), given.places, 0, given.start};
  }

  void note(std::initializer_list<Index> values) {
    for (const Index value : values) fingerprint_ = (fingerprint_ + value) * 0x9e3779b97f4a7c15U;
  }

  const ProcessGrid& grid_;
  bool are_valid_ = true;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace startile::scalapack
