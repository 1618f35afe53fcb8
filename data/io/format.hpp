#pragma once

#include <optional>
#include <string>

namespace startile::detail {

enum class Format { npy, npz, matrix_market, csv, tsv, txt };

/// From the name's extension, in any letter case; text may have ".gz" after it.
std::optional<Format> format_by_name(const std::string& path);

/// The same. Throws InputError for any other name.
Format format_of(const std::string& path);

bool is_gzip_name(const std::string& path);

/// Whether the format can store a sparse matrix as such.
inline bool can_be_sparse(Format format) { return format == Format::npz || format == Format::matrix_market; }

}  // namespace startile::detail
