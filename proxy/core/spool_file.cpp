#include "proxy/core/spool_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <system_error>

#include "proxy/async/background.hpp"
#include "proxy/async/task.hpp"
#include "proxy/core/descriptors.hpp"
#include "proxy/core/host.hpp"
#include "text/byte_size.hpp"

namespace backstop {
namespace {

/// Closing a larger one frees enough pages to hold up a worker.
constexpr std::uint64_t largest_closed_at_once = 16 * mib;

std::string spool_directory;

[[noreturn]] void fail(const char* what) { throw std::system_error(errno, std::generic_category(), what); }

}  // namespace

void SpoolFile::set_directory(std::string directory) { spool_directory = std::move(directory); }

void SpoolFile::close() {
  FileDescriptor file = std::move(file_);
  if (std::exchange(size_, 0) > largest_closed_at_once)
    run_in_background([number = file.release()] { ::close(number); });
}

void SpoolFile::write(std::uint64_t offset, std::string_view bytes) {
  if (!file_) {
    if (!has_spare_descriptor()) {
      ask_for_descriptors();
      throw std::system_error(std::make_error_code(std::errc::too_many_files_open), "cannot create a spool file");
    }
    std::string path = spool_directory.empty() ? "" : spool_directory + "/spool-XXXXXX";
    file_ = FileDescriptor(::mkostemp(path.data(), O_CLOEXEC));
    if (!file_) fail("cannot create a spool file");
    ::unlink(path.c_str());
  }
  while (!bytes.empty()) {
    const auto written = ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) fail("cannot write to a spool file");
    bytes.remove_prefix(static_cast<std::size_t>(written));
    size_ = offset += written;
  }
}

void SpoolFile::read(std::uint64_t offset, std::span<char> into) const {
  if (::pread(file_.get(), into.data(), into.size(), static_cast<off_t>(offset)) != std::ssize(into))
    fail("cannot read a spool file");
}

void SpoolFile::forget_before(std::uint64_t end) {
  if (file_) host::free_start_of(file_.get(), end);
}

void SpoolFile::inspect(const std::function<void(std::string_view)>& inspector) const {
  void* mapping = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (mapping == MAP_FAILED) fail("cannot map a spool file");  // NOLINT(performance-no-int-to-ptr)
  const OnExit unmap([&] { ::munmap(mapping, size_); });
  inspector({static_cast<const char*>(mapping), size_});
}

}  // namespace backstop
