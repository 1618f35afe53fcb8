#pragma once

#include <map>
#include <string>
#include <vector>

#include "drivers/report/report.hpp"
#include "tasks/bandwidth/bandwidth.hpp"

namespace startile::detail {

/// One way to cross one link.
struct TransferColumn {
  /// As --json names them.
  std::string link;
  std::string method;
  /// As people read it.
  std::string heading;
};

/// The results of `startile bandwidth`: a row for the latency and for each size, and a column for each method.
class TransferTable {
 public:
  void add_latency(const TransferColumn& column, const TransferTimes& times);
  void add_rate(const TransferColumn& column, Index bytes, const TransferTimes& times);

  /// Names the first transfer that gave wrong values; empty if none did.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  void write_to(Report& report) const;

 private:
  /// Shows `figure` in the row's next cell, unless the transfer failed. Returns the fields that all records have.
  Report::Record add(const TransferColumn& column, const std::string& row, Index bytes, const TransferTimes& times,
                     const std::string& figure);
  std::vector<std::string>& cells_of(const std::string& row);

  std::vector<std::pair<std::string, std::vector<std::string>>> rows_;
  std::map<std::string, std::string> obstacles_;  // the first of each column
  Report::Records latencies_;
  Report::Records rates_;
  std::string problem_;
};

}  // namespace startile::detail
