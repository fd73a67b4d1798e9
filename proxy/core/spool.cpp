#include "proxy/core/spool.hpp"

#include <system_error>

namespace backstop {
namespace {

constexpr std::size_t longest_tail = 256 * kib;

}  // namespace

std::shared_ptr<const Spool> Spool::of(std::string bytes) {
  auto spool = std::make_shared<Spool>();
  spool->tail_ = std::move(bytes);
  return spool;
}

bool Spool::append(std::string_view bytes) {
  const std::size_t wanted = tail_.size() + bytes.size();
  // Once there is a file, the tail only gathers small writes.
  const bool stays =
      wanted <= (file_ ? memory_pool.piece_size() : longest_tail) && lease_.cover(wanted, Need::spares_disk);
  if (!stays && write_out(bytes)) return true;
  const bool has_room = lease_.cover(wanted, Need::optional);
  tail_ += bytes;
  lease_.hold(tail_.size());
  return has_room;
}

bool Spool::write_out(std::string_view bytes) {
  try {
    file_.write(tail_start_, tail_);
    file_.write(size(), bytes);
  } catch (const std::system_error&) {
    return false;
  }
  tail_start_ = size() + bytes.size();
  std::string().swap(tail_);
  lease_.release();
  return true;
}

void Spool::copy(std::uint64_t offset, std::uint64_t at_most, std::string& out) const {
  if (offset < tail_start_) {
    const std::uint64_t count = std::min(at_most, tail_start_ - offset);
    out.resize(out.size() + count);
    file_.read(offset, std::span(out).last(count));
    offset += count;
    at_most -= count;
  }
  if (at_most > 0 && offset < size()) out.append(tail_, offset - tail_start_, at_most);
}

std::string Spool::text(std::uint64_t offset, std::uint64_t at_most) const {
  std::string out;
  copy(offset, at_most, out);
  return out;
}

void Spool::forget_before(std::uint64_t end) {
  file_.forget_before(end);
  if (end <= tail_start_ + tail_.size() / 2) return;  // not worth moving the rest
  tail_.erase(0, end - tail_start_);
  tail_start_ = end;
  tail_.shrink_to_fit();
  lease_.hold(tail_.size());
}

}  // namespace backstop
