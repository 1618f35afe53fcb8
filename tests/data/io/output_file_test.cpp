#include "data/io/output_file.hpp"

#include <sstream>

#include "tests/oracle.hpp"

namespace startile::test {
namespace {

namespace fs = std::filesystem;

class OutputFileTest : public testing::Test {
 protected:
  [[nodiscard]] std::string contents(const std::string& name) const {
    world.barrier();
    std::ostringstream text;
    text << std::ifstream(folder / name).rdbuf();
    world.barrier();
    return text.str();
  }

  [[nodiscard]] Index file_count() const {
    world.barrier();
    return world.max(std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator()));
  }

  void write_whole(const std::string& name, std::string_view text) const {
    detail::OutputFile file(world, folder / name);
    file.write(0, text);
    file.commit();
  }

  detail::Communicator world;
  Folder folder;
};

TEST_F(OutputFileTest, AppearsOnlyAtCommitWithEveryRanksPart) {
  folder.write("out", "old");
  detail::OutputFile file(world, folder / "out");
  file.write(world.rank(), std::to_string(world.rank()));
  EXPECT_EQ(contents("out"), "old");
  file.commit();
  EXPECT_EQ(contents("out"), std::string("0123456789").substr(0, world.size()));
  EXPECT_EQ(file_count(), 1);
}

TEST_F(OutputFileTest, LeavesNothingWithoutCommit) {
  detail::OutputFile(world, folder / "out").write(0, std::string_view("half"));
  EXPECT_EQ(file_count(), 0);
}

TEST_F(OutputFileTest, ClearsAKilledRunsFileButNotALiveOnes) {
  folder.write(".out.partial0", "left by a killed run");
  detail::OutputFile live(world, folder / "out");
  live.write(0, std::string_view("first"));
  write_whole("out", "second");
  EXPECT_EQ(contents("out"), "second");
  live.commit();
  EXPECT_EQ(contents("out"), "first");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(OutputFileTest, KeepsLinksAndPermissions) {
  folder.write("real", "old");
  const fs::perms own = fs::perms::owner_read | fs::perms::owner_write;
  if (world.rank() == 0) {
    fs::permissions(folder / "real", own);
    fs::create_symlink("real", folder / "link");
  }
  write_whole("link", "new");
  EXPECT_EQ(contents("real"), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(folder / "real").permissions(), own);
}

}  // namespace
}  // namespace startile::test
