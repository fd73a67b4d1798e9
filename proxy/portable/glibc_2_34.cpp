// Debian 12's static C++ runtime calls two functions that came after glibc 2.34, which Red Hat 9 and Amazon Linux 2023
// have. With these in their place, the packaged program starts there too.

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <span>

namespace {

struct Search {
  std::uintptr_t address;
  dl_find_object* result;
};

int search_in(dl_phdr_info* object, std::size_t /*size*/, void* context) {
  const Search& search = *static_cast<Search*>(context);
  bool holds_address = false;
  *search.result = {};
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    holds_address |= segment.p_type == PT_LOAD && search.address - start < segment.p_memsz;
    if (segment.p_type == PT_GNU_EH_FRAME)
      search.result->dlfo_eh_frame = reinterpret_cast<void*>(start);  // NOLINT(performance-no-int-to-ptr)
  }
  return holds_address ? 1 : 0;
}

}  // namespace

/// It gives only what unwinding an exception needs.
extern "C" int _dl_find_object(void* address, dl_find_object* result) noexcept {
  Search search{reinterpret_cast<std::uintptr_t>(address), result};
  return ::dl_iterate_phdr(search_in, &search) == 1 ? 0 : -1;
}

extern "C" std::uint32_t arc4random() noexcept {
  std::uint32_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) std::abort();
  return bits;
}
