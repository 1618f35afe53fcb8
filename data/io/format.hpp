#pragma once

#include <optional>
#include <string>

#include "data/io/input_file.hpp"

namespace startile::detail {

enum class Format { npy, npz, matrix_market, matlab, petsc, csv, tsv, txt };

/// From the name's extension, in any letter case; text may have ".gz" after it.
std::optional<Format> format_by_name(const std::string& path);

/// The format to write. Throws InputError if the name has none that can be written.
Format format_of(const std::string& path);

/// The format to read. PETSc's files have no extension of their own, so they are known by their first bytes too.
/// Throws InputError for an unknown one.
Format format_of(const InputFile& file);

inline bool is_table(Format format) { return format == Format::csv || format == Format::tsv || format == Format::txt; }

bool is_gzip_name(const std::string& path);

/// Whether a sparse matrix is written as such.
inline bool can_be_sparse(Format format) {
  return format == Format::npz || format == Format::matrix_market || format == Format::matlab;
}

}  // namespace startile::detail
