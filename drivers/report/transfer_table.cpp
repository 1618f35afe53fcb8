#include "drivers/report/transfer_table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "config/message.hpp"
#include "drivers/cli/byte_size.hpp"

namespace startile::detail {
namespace {

/// NaN, which --json shows as null, unless the transfers ran and were right.
double quantile_of(const TransferTimes& times, double fraction) {
  if (times.seconds.empty() || !times.correct) return std::numeric_limits<double>::quiet_NaN();
  std::vector<double> sorted = times.seconds;
  std::sort(sorted.begin(), sorted.end());
  const double place = fraction * static_cast<double>(sorted.size() - 1);
  return (sorted[std::lround(std::floor(place))] + sorted[std::lround(std::ceil(place))]) / 2;
}

}  // namespace

void TransferTable::add_latency(const TransferColumn& column, const TransferTimes& times) {
  cells_of("size").push_back(column.heading);
  const std::string figure = fmt::format("{:.2f} us", 1e6 * quantile_of(times, 0.5));
  latencies_.push_back(add(column, "latency", sizeof(double), times, figure));
}

void TransferTable::add_rate(const TransferColumn& column, Index bytes, const TransferTimes& times) {
  const double rate = static_cast<double>(bytes) / quantile_of(times, 0.5) / 1e9;
  rates_.push_back(add(column, format_byte_size(bytes), bytes, times, fmt::format("{:.3f} GB/s", rate)));
  rates_.back().emplace_back("gigabytes_per_second", rate);
}

Report::Record TransferTable::add(const TransferColumn& column, const std::string& row, Index bytes,
                                  const TransferTimes& times, const std::string& figure) {
  const std::string status = !times.obstacle.empty() ? "unavailable" : times.correct ? "ok" : "check_failed";
  cells_of(row).push_back(status == "ok" ? figure : status);
  Report::Record record{{"link", column.link},
                        {"method", column.method},
                        {"bytes", bytes},
                        {"status", status},
                        {"seconds", quantile_of(times, 0.5)},
                        {"seconds_min", quantile_of(times, 0)},
                        {"seconds_max", quantile_of(times, 1)}};
  if (!times.obstacle.empty()) {
    record.emplace_back("message", times.obstacle);
    obstacles_.try_emplace(column.heading, times.obstacle);
  }
  if (!times.correct && problem_.empty()) {
    problem_ = fmt::format("{} gave wrong values for a vector of {}; try another transport", column.heading,
                           format_byte_size(bytes));
  }
  return record;
}

std::vector<std::string>& TransferTable::cells_of(const std::string& row) {
  const auto found = std::find_if(rows_.begin(), rows_.end(), [&](const auto& other) { return other.first == row; });
  return (found != rows_.end() ? *found : rows_.emplace_back(row, std::vector<std::string>())).second;
}

void TransferTable::write_to(Report& report) const {
  report.field("latencies", latencies_);
  report.field("rates", rates_);
  for (const auto& [label, cells] : rows_) {
    std::string line;
    for (const std::string& cell : cells) line += fmt::format("{}{:>15}", line.empty() ? "" : " ", cell);
    report.line(label, line);
  }
  for (const auto& [heading, obstacle] : obstacles_) report.line("note", fmt::format("{}: {}", heading, obstacle));
}

}  // namespace startile::detail
