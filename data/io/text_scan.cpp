#include "data/io/text_scan.hpp"

#include <algorithm>
#include <mutex>

namespace startile::detail {
namespace {

void require_text(std::string_view start, const std::string& path) {
  for (const auto& [signature, what] : {std::pair{"PK\3\4", "a ZIP archive, such as an .npz or .xlsx file"},
                                        {"\x93NUMPY", "a .npy file"},
                                        {"BZh91AY", "compressed with bzip2; only gzip is read"},
                                        {"MATLAB 5.0 MAT", "a MATLAB .mat file"},
                                        {"MATLAB 7.3 MAT", "a MATLAB .mat file"}}) {
    if (start.starts_with(signature)) refuse("{}: not text: it is {}", path, what);
  }
  if (start.find('\0') != std::string_view::npos) {
    refuse("{}: not text: it has NUL bytes, as binary data, a tar archive or UTF-16 without a byte-order mark do",
           path);
  }
}

struct Outcome {
  Index lines = 0;
  Index records = 0;
  bool is_last = false;
  std::exception_ptr error;
};

[[noreturn]] void rethrow_at(const std::exception_ptr& error, const std::string& path, Index line) {
  try {
    std::rethrow_exception(error);
  } catch (const LineError& cause) {
    refuse("{}:{}: {}", path, line, cause.what());
  }
}

}  // namespace

TextPlace scan_head(const TextFile& file, const std::function<bool(std::string_view, TextPlace)>& visit) {
  constexpr Index step = Index{1} << 16U;
  TextInput input(file);
  std::string buffer;
  TextPlace place;
  try {
    for (bool more = true; more;) {
      const TextInput::Piece piece = input.lines(place.offset, place.offset + step, buffer);
      if (place.offset == 0) require_text(piece.text.substr(0, step), file.path);
      Lines lines(piece.text, file.longest_line);
      more = !piece.is_last;
      for (std::string_view line; lines.next(line);) {
        const bool goes_on = visit(line, place);
        place = {piece.offset + std::ssize(piece.text) - lines.bytes_left(), place.line + 1};
        if (!goes_on) return place;
      }
    }
  } catch (const LineError&) {
    rethrow_at(std::current_exception(), file.path, place.line);
  }
  return place;
}

TextScan::TextScan(const WorkerPool& pool, const TextFile& file, TextPlace start)
    : pool_(pool), file_(file), buffers_(pool.workers()), records_before_(16 * buffers_.size()), place_(start) {
  pool.ranks().together([&] { input_.emplace(file); });
}

bool TextScan::next(const Parse& parse) {
  if (at_end_) return false;
  const Communicator& ranks = pool_.ranks();
  const Index rank_bytes = pieces() * file_.piece_bytes;
  std::vector<Outcome> outcomes(pieces());
  std::mutex turn;
  int taken = 0;
  const auto parse_next = [&](std::string& buffer) {
    std::unique_lock lock(turn);  // a stream gives its pieces in order
    const int k = taken++;
    if (k >= pieces()) return false;
    if (!input_->is_stream()) lock.unlock();
    const Index begin = place_.offset + ranks.rank() * rank_bytes + k * file_.piece_bytes;
    Lines lines({}, 0);
    try {
      const TextInput::Piece piece = input_->lines(begin, begin + file_.piece_bytes, buffer);
      if (lock) lock.unlock();
      lines = Lines(piece.text, file_.longest_line);
      outcomes[k].is_last = piece.is_last;
      outcomes[k].records = parse(k, lines);
    } catch (...) {
      outcomes[k].error = std::current_exception();
    }
    outcomes[k].lines = lines.count();
    return true;
  };
  pool_.for_each("parse", pool_.workers(), [&](Index worker) {
    while (parse_next(buffers_[worker])) {
    }
  });

  Outcome own;
  for (int k = 0; k < pieces() && !own.error; ++k) {
    records_before_[k] = own.records;
    const Outcome& next = outcomes[k];
    own = {own.lines + next.lines, own.records + next.records, own.is_last || next.is_last, next.error};
  }
  const std::vector<Index> lines = ranks.running_sums(own.lines);
  const std::vector<Index> records = ranks.running_sums(own.records);
  ranks.together([&] {
    if (own.error) rethrow_at(own.error, file_.path, last_line() + lines[ranks.rank() + 1]);
  });
  for (Index& before : records_before_) before += records_ + records[ranks.rank()];
  records_ += records.back();
  place_ = {place_.offset + round_bytes(), place_.line + lines.back()};
  at_end_ = ranks.any(own.is_last);
  return true;
}

}  // namespace startile::detail
