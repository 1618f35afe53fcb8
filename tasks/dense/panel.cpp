#include "tasks/dense/panel.hpp"

#include <climits>

#include "config/message.hpp"

namespace startile::detail {

void require_room_for_panel(const TileStore& a, Index rows, std::string_view method) {
  const auto width = static_cast<double>(a.cols().longest());
  const double entries = static_cast<double>(rows + 16 + 2 * a.rows().longest()) * width;
  if (entries > INT_MAX)
    refuse("a panel of {} would have {} rows of {} entries, which is over 2^31; choose a smaller tile", method, rows,
           width);
  const double bytes = entries * static_cast<double>(a.element_size());
  const auto cap = static_cast<double>(a.context().memory().cap());
  if (cap > 0 && bytes > cap) {
    fail("not enough memory: a panel of {} needs {} at once, and the cap is {}; raise it or choose a smaller tile",
         method, format_bytes(bytes), format_bytes(cap));
  }
}

}  // namespace startile::detail
