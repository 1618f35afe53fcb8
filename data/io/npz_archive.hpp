// The arrays of a .npz file, as streams.
#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "data/io/npy_header.hpp"

struct zip;
struct zip_file;

namespace startile::detail {

/// One array, read from front to back. It must not outlive its archive.
class NpzArray {
 public:
  NpzArray(zip* archive, const std::string& member, std::string name);

  /// "a.npz: data".
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const NpyHeader& header() const { return header_; }
  /// With its header.
  [[nodiscard]] Index bytes() const { return bytes_; }

  /// The next value, for T = std::complex<double> or Index. Throws InputError past the end.
  template <class T>
  T next() {
    auto& values = std::get<std::vector<T>>(decoded_);
    if (taken_ == values.size()) decode_more(values);
    return values[taken_++];
  }
  /// Shows `rounded` all values from here on.
  void watch(RoundedIntegers& rounded) { rounded_ = &rounded; }
  /// The whole array, which is one short string.
  std::string text();
  /// All values as they are stored, before any has been taken.
  std::string stored_values();
  /// Reads to the end, where the checksum is compared.
  void finish();

 private:
  std::string read(Index count);
  template <class T>
  void decode_more(std::vector<T>& values);

  std::string name_;
  std::unique_ptr<zip_file, int (*)(zip_file*)> file_;
  Index bytes_ = 0;
  NpyHeader header_;
  std::string unused_;  // read along with the header
  Index values_left_ = 0;
  std::tuple<std::vector<std::complex<double>>, std::vector<Index>> decoded_;
  std::size_t taken_ = 0;
  RoundedIntegers* rounded_ = nullptr;
};

class NpzArchive {
 public:
  /// Throws InputError if it is no ZIP archive.
  explicit NpzArchive(const std::string& path);

  /// The arrays' names, without ".npy".
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] NpzArray open(const std::string& name) const;

 private:
  std::string path_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> names_;
};

}  // namespace startile::detail
