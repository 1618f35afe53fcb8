#include "config/message.hpp"
#include "config/runtime/context.hpp"
#include "data/io/npy.hpp"
#include "data/io/npz_writer.hpp"
#include "startile/tasks/arrays.hpp"

namespace startile {
namespace detail {
namespace {

NpyType type_of(const NamedValues& array) {
  const auto type = []<class T>(const std::vector<T>& /*values*/) {
    return NpyType{std::is_integral_v<T> ? 'i' : 'f', sizeof(T)};
  };
  return std::visit(type, array.values);
}

std::span<const char> bytes_of(const NamedValues& array) {
  const auto bytes = [](const auto& values) {
    return std::span(reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes());
  };
  return std::visit(bytes, array.values);
}

void check_array(const NamedValues& array) {
  double bytes = type_of(array).size;
  for (const Index extent : array.shape) bytes *= extent < 0 ? NAN : static_cast<double>(extent);
  if (bytes != static_cast<double>(bytes_of(array).size()))
    refuse("the values of {} do not fit its shape", quote(array.name));
}

std::string as_csv(const std::vector<NamedValues>& columns) {
  std::string text;
  const auto end_of = [&](const NamedValues& column) { return &column == &columns.back() ? '\n' : ','; };
  for (const NamedValues& column : columns) {
    if (column.shape.size() != 1 || column.shape != columns[0].shape)
      refuse("the columns of a .csv file must be vectors of one length");
    if (column.name.find_first_of(",\"\r\n") != std::string::npos)
      refuse("{} cannot head a column", quote(column.name));
    text += column.name + end_of(column);
  }
  for (Index row = 0; !columns.empty() && row < columns[0].shape[0]; ++row) {
    for (const NamedValues& column : columns)
      std::visit([&](const auto& values) { text += fmt::format("{}{}", values[row], end_of(column)); }, column.values);
  }
  return text;
}

}  // namespace
}  // namespace detail

void save_arrays(const Runtime& runtime, const std::string& path, const std::vector<NamedValues>& arrays) {
  const detail::Communicator& world = runtime.context()->world();
  const auto on_first_rank = [&](const std::function<void()>& step) {
    world.together([&] {
      if (world.rank() == 0) step();
    });
  };
  const auto ends_with = [&](std::string_view extension) { return detail::lower_case(path).ends_with(extension); };
  if (!ends_with(".csv") && !ends_with(".npz") && !(ends_with(".npy") && arrays.size() == 1))
    detail::refuse("{}: arrays are saved as .npz or .csv, or one alone as .npy", path);
  on_first_rank([&] { std::ranges::for_each(arrays, detail::check_array); });

  detail::OutputFile file(world, path);
  if (ends_with(".csv")) {
    on_first_rank([&] { file.write(0, detail::as_csv(arrays)); });
  } else if (ends_with(".npy")) {
    const Index start = detail::start_npy(file, world, detail::type_of(arrays[0]), arrays[0].shape);
    on_first_rank([&] { file.write(start, detail::bytes_of(arrays[0])); });
  } else {
    std::vector<detail::NpzWriter::Array> members;
    members.reserve(arrays.size());
    for (const NamedValues& array : arrays) members.push_back({array.name, detail::type_of(array), array.shape});
    detail::NpzWriter archive(file, world, members);
    on_first_rank([&] {
      for (std::size_t k = 0; k < arrays.size(); ++k) file.write(archive.start(k), detail::bytes_of(arrays[k]));
    });
    archive.finish();
  }
  file.commit();
}

void check_writable(const Runtime& runtime, const std::string& path) {
  const detail::OutputFile trial(runtime.context()->world(), path);
}

}  // namespace startile
