#include "proxy/store/owner_locks.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>

#include "tests/unit/scratch_folder.hpp"

namespace backstop::test {

class OwnerLocksTest : public testing::Test {
 protected:
  FileDescriptor open() const { return FileDescriptor(::open((folder.path / "lock").c_str(), O_RDWR | O_CREAT, 0600)); }

  ScratchFolder folder;
  OwnerLocks ours{open(), open()};
  OwnerLocks theirs{open(), open()};
};

TEST_F(OwnerLocksTest, AnOwnerThatGivesUpShowsAtOnceAmongLivingNeighbours) {
  for (const int owner : {5, 6, 7}) ours.lock(owner);
  ours.unlock(6);
  ours.lock(8);
  EXPECT_FALSE(theirs.is_locked(6));
  for (const int owner : {5, 7, 8}) EXPECT_TRUE(theirs.is_locked(owner));
}

TEST_F(OwnerLocksTest, SettledOwnersAreUnlockedTogetherAndNoOtherIs) {
  for (const int owner : {5, 6, 1024}) ours.lock(owner);
  theirs.lock(7);
  ours.retire(5);
  ours.unlock(5);
  EXPECT_TRUE(theirs.is_locked(5));
  ours.retire(6);
  for (const int owner : {5, 6}) EXPECT_FALSE(theirs.is_locked(owner));
  EXPECT_TRUE(ours.is_locked(7));
  EXPECT_TRUE(theirs.is_locked(1024));
}

}  // namespace backstop::test
