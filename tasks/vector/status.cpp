#include "tasks/vector/status.hpp"

#include <algorithm>
#include <array>

#include "config/message.hpp"

namespace startile {
namespace {

struct StatusRow {
  Status status;
  std::string_view name;
  /// Must never change.
  Index stored;
};

/// From the mildest to the worst.
constexpr auto statuses = std::to_array<StatusRow>({{Status::converged, "converged", 0},
                                                    {Status::fixed_iterations, "fixed_iterations", 1},
                                                    {Status::stopped, "stopped", 8},
                                                    {Status::max_iterations, "max_iterations", 2},
                                                    {Status::stagnated, "stagnated", 3},
                                                    {Status::breakdown, "breakdown", 9},
                                                    {Status::not_symmetric, "not_symmetric", 4},
                                                    {Status::not_positive_definite, "not_positive_definite", 5},
                                                    {Status::not_finite, "not_finite", 6},
                                                    {Status::singular, "singular", 7}});

std::size_t place_of(Status status) {
  return std::ranges::find(statuses, status, &StatusRow::status) - statuses.begin();
}

}  // namespace

std::string_view to_string(Status status) { return statuses.at(place_of(status)).name; }

bool detail::is_worse(Status a, Status b) { return place_of(a) > place_of(b); }

Index detail::stored_number(Status status) { return statuses.at(place_of(status)).stored; }

Status detail::stored_status(Index number) {
  const auto* row = std::ranges::find(statuses, number, &StatusRow::stored);
  if (row == statuses.end()) refuse("the checkpoint has the unknown status {}", number);
  return row->status;
}

}  // namespace startile
