#include "proxy/server/policy_watch.hpp"

#include <fstream>

#include "tests/unit/checks.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace backstop::test {
namespace {

TEST(PolicyWatch, WaitsUntilTheFileHasBeenStill) {
  const ScratchFolder folder;
  const auto file = folder.path / "policy.yaml";
  const TimePoint start{1h};
  PolicyWatch watch({{file, file_stamp(file)}});
  EXPECT_FALSE(watch.is_due(start));

  std::ofstream(file) << "half";
  EXPECT_FALSE(watch.is_due(start));
  std::ofstream(file) << "all of it";
  EXPECT_FALSE(watch.is_due(start + 150ms));
  EXPECT_FALSE(watch.is_due(start + 300ms));
  EXPECT_TRUE(watch.is_due(start + 350ms));

  watch.note_reload({{file, file_stamp(file)}}, true);
  EXPECT_FALSE(watch.is_due(start + 1s));
}

}  // namespace
}  // namespace backstop::test
