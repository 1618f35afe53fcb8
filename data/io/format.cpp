#include "data/io/format.hpp"

#include "config/message.hpp"

namespace startile::detail {

bool is_gzip_name(const std::string& path) { return lower_case(path).ends_with(".gz"); }

std::optional<Format> format_by_name(const std::string& path) {
  const std::string name = lower_case(path);
  if (name.ends_with(".npy")) return Format::npy;
  if (name.ends_with(".npz")) return Format::npz;
  for (const auto& [extension, format] : {std::pair<std::string, Format>{".mtx", Format::matrix_market},
                                          {".mm", Format::matrix_market},
                                          {".csv", Format::csv},
                                          {".tsv", Format::tsv},
                                          {".txt", Format::txt},
                                          {".dat", Format::txt}}) {
    if (name.ends_with(extension) || name.ends_with(extension + ".gz")) return format;
  }
  return std::nullopt;
}

Format format_of(const std::string& path) {
  if (const std::optional<Format> format = format_by_name(path)) return *format;
  const std::string name = lower_case(path);
  const char* hint = name.ends_with(".tar.gz") || name.ends_with(".tgz") ? "; unpack the archive first" : "";
  refuse("{}: unknown format; the name must end in .npy, .npz, .mtx, .mtx.gz, .csv, .tsv or .txt{}", path, hint);
}

}  // namespace startile::detail
