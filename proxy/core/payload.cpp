#include "proxy/core/payload.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>
#include <system_error>

#include "proxy/async/task.hpp"

namespace backstop {
namespace {

constexpr std::uint64_t largest_in_memory = 1 * mib;
constexpr std::size_t piece_size = 64 * kib;

[[noreturn]] void fail(const char* what) { throw std::system_error(errno, std::generic_category(), what); }

}  // namespace

Payload::Payload(std::optional<std::uint64_t> expected_size, std::string spool_directory) {
  const bool must_fit = expected_size && spool_directory.empty();
  const bool fits = must_fit || (expected_size && *expected_size <= largest_in_memory && lease_.cover(*expected_size));
  capacity_ = fits ? *expected_size : piece_size;
  memory_ = std::make_unique_for_overwrite<char[]>(capacity_);  // NOLINT(*-avoid-c-arrays)
  if (!fits) spool_directory_ = std::move(spool_directory);
}

std::shared_ptr<const Payload> Payload::of(std::string_view bytes) {
  auto payload = std::make_shared<Payload>(bytes.size(), "");
  payload->append(bytes);
  return payload;
}

std::span<char> Payload::space() {
  if (buffered_ == capacity_) spool();
  return {memory_.get() + buffered_, capacity_ - buffered_};
}

void Payload::commit(std::size_t bytes) {
  buffered_ += bytes;
  size_ += bytes;
}

void Payload::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto room = space();
    const auto copied = bytes.copy(room.data(), room.size());
    commit(copied);
    bytes.remove_prefix(copied);
  }
}

void Payload::finish() {
  if (!file_) return;
  spool();
  memory_.reset();
  if (pacing_) pacing_->supply.notify();
}

bool Payload::pace(std::uint64_t length) {
  if (length <= largest_in_memory) return false;
  spool();
  pacing_ = std::make_unique<Pacing>();
  pacing_->length = length;
  return true;
}

Task<> Payload::until_wanted() {
  spool();
  pacing_->supply.notify();
  while (pacing_->wanted <= size_) co_await pacing_->demand.wait_unless(false);
}

Task<> Payload::until_it_has(std::uint64_t end) const {
  while (!has(end)) {
    pacing_->wanted = std::max(pacing_->wanted, end);
    pacing_->demand.notify();
    co_await pacing_->supply.wait_unless(false);
  }
}

void Payload::spool() {
  if (!file_) {
    std::string path = spool_directory_ + "/spool-XXXXXX";
    file_ = FileDescriptor(::mkostemp(path.data(), O_CLOEXEC));
    if (!file_) fail("cannot create a spool file");
    ::unlink(path.c_str());
  }
  for (std::string_view left(memory_.get(), std::exchange(buffered_, 0)); !left.empty();) {
    const auto written = ::write(file_.get(), left.data(), left.size());
    if (written < 0) fail("cannot write to a spool file");
    left.remove_prefix(static_cast<std::size_t>(written));
  }
}

std::string_view Payload::read(std::uint64_t offset, std::string& buffer) const {
  if (!file_) return std::string_view(memory_.get(), size_).substr(offset, largest_in_memory);
  buffer.resize(piece_size);
  const auto count = ::pread(file_.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
  if (count <= 0) fail("cannot read a spool file");
  return {buffer.data(), static_cast<std::size_t>(count)};
}

void Payload::inspect(const std::function<void(std::string_view)>& inspector) const {
  if (!file_) return inspector({memory_.get(), size_});
  void* mapping = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (mapping == MAP_FAILED) fail("cannot map a spool file");  // NOLINT(performance-no-int-to-ptr)
  const OnExit unmap([&] { ::munmap(mapping, size_); });
  inspector({static_cast<const char*>(mapping), size_});
}

}  // namespace backstop
