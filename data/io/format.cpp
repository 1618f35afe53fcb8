#include "data/io/format.hpp"

#include <filesystem>

#include "config/message.hpp"
#include "data/io/matlab.hpp"
#include "data/io/petsc.hpp"

namespace startile::detail {
namespace {

[[noreturn]] void refuse_extension(const std::string& path, std::string_view others) {
  const std::string name = lower_case(path);
  const char* hint = name.ends_with(".tar.gz") || name.ends_with(".tgz") ? "; unpack the archive first" : "";
  refuse("{}: unknown format; the name must end in .npy, .npz, .mat, {}.mtx, .mtx.gz, .csv, .tsv or .txt{}", path,
         others, hint);
}

}  // namespace

bool is_gzip_name(const std::string& path) { return lower_case(path).ends_with(".gz"); }

std::optional<Format> format_by_name(const std::string& path) {
  const std::string name = lower_case(path);
  if (name.ends_with(".npy")) return Format::npy;
  if (name.ends_with(".npz")) return Format::npz;
  if (name.ends_with(".mat")) return Format::matlab;
  if (name.ends_with(".petsc") || name.ends_with(".bin")) return Format::petsc;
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
  const std::optional<Format> format = format_by_name(path);
  if (!format) refuse_extension(path, "");
  if (format == Format::matlab) require_matio(path);
  if (format == Format::petsc)
    refuse("{}: PETSc's binary files are read, but not written; use .npy, .npz or .mtx", path);
  return *format;
}

Format format_of(const InputFile& file) {
  if (starts_as_petsc(file.read_some(0, 8)) || !std::filesystem::path(file.path()).has_extension())
    return Format::petsc;
  const std::optional<Format> format = format_by_name(file.path());
  if (!format) refuse_extension(file.path(), ".petsc, ");
  return *format;
}

}  // namespace startile::detail
