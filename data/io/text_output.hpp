#pragma once

#include <string>
#include <vector>

#include "config/runtime/worker_pool.hpp"
#include "data/io/output_file.hpp"

namespace startile::detail {

/// A text file that all ranks extend together, gzipped if its name says so. All calls are collective.
class TextOutput {
 public:
  /// A piece of text, and its place among the pieces of one round.
  struct Piece {
    Index place = 0;
    std::string text;
  };

  TextOutput(const WorkerPool& pool, const std::string& path);

  /// Appends a round of pieces. The places are below `count`, and no two pieces on any ranks have the same.
  void append(Index count, std::vector<Piece> pieces);
  /// Appends what every rank passes, once.
  void append(std::string text);
  void commit() { file_.commit(); }

 private:
  const WorkerPool& pool_;
  OutputFile file_;
  bool compressed_;
  Index size_ = 0;
};

}  // namespace startile::detail
