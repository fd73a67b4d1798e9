#include "proxy/core/payload.hpp"

#include <algorithm>
#include <cstring>
#include <system_error>

#include "proxy/async/task.hpp"
#include "proxy/core/sha256.hpp"

namespace backstop {
namespace {

constexpr std::uint64_t largest_in_memory = 1 * mib;

}  // namespace

Payload::Payload(std::optional<std::uint64_t> expected_size) : expected_size_(expected_size) {
  const bool fits =
      expected_size && *expected_size <= largest_in_memory && lease_.cover(*expected_size, Need::spares_disk);
  allocate(fits ? *expected_size : memory_pool.piece_size());
}

void Payload::allocate(std::size_t capacity) {
  capacity_ = capacity;
  memory_ = std::make_unique_for_overwrite<char[]>(capacity);  // NOLINT(*-avoid-c-arrays)
  lease_.hold(capacity);
}

std::shared_ptr<const Payload> Payload::of(std::string_view bytes) {
  auto payload = std::make_shared<Payload>(0);
  payload->allocate(bytes.size());
  payload->append(bytes);
  return payload;
}

std::shared_ptr<const Payload> Payload::edited(std::shared_ptr<const Payload> original, std::vector<TextEdit> edits) {
  auto payload = std::make_shared<Payload>(0);
  std::ranges::stable_sort(edits, {}, [](const TextEdit& edit) { return edit.place.offset; });
  payload->size_ = original->size();
  std::uint64_t added = 0;
  for (const TextEdit& edit : edits) {
    added += edit.text.size();
    payload->size_ += edit.text.size() - edit.place.length;
  }
  payload->lease_.hold(added);
  payload->editing_ = std::make_unique<Editing>(Editing{std::move(original), std::move(edits)});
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
  if (file_) spool();
  if (file_) {  // unless that failed
    memory_.reset();
    lease_.release();
  }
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
  const TimePoint began = now();
  while (pacing_->wanted <= size_) co_await pacing_->demand.wait_unless(false);
  pacing_->unwanted_for += now() - began;
}

Task<> Payload::until_it_has(std::uint64_t end) const {
  while (!has(end)) {
    pacing_->wanted = std::max(pacing_->wanted, end);
    pacing_->demand.notify();
    co_await pacing_->supply.wait_unless(false);
  }
}

void Payload::spool() {
  const bool has_room = buffered_ < capacity_ || size_ == expected_size_;
  if (disk_error_ && has_room) return;
  try {
    if (!disk_error_) {
      file_.write(size_ - buffered_, {memory_.get(), buffered_});
      buffered_ = 0;
    }
  } catch (const std::system_error&) {
    disk_error_ = std::current_exception();
  }
  if (disk_error_ && !move_to_memory()) std::rethrow_exception(disk_error_);
}

/// Makes room for all of it, or where its length is unknown, for as much again.
bool Payload::move_to_memory() {
  const std::uint64_t wanted = expected_size_.value_or(2 * size_);
  if (!lease_.cover(capacity_ + wanted, Need::new_call)) return false;
  auto whole = std::make_unique_for_overwrite<char[]>(wanted);  // NOLINT(*-avoid-c-arrays)
  const std::uint64_t spooled = size_ - buffered_;
  if (spooled > 0) file_.read(0, {whole.get(), spooled});
  std::memcpy(whole.get() + spooled, memory_.get(), buffered_);
  memory_ = std::move(whole);
  capacity_ = wanted;
  buffered_ = size_;
  lease_.hold(wanted);
  file_.close();
  return true;
}

std::string_view Payload::read(std::uint64_t offset, std::string& buffer) const {
  if (editing_) return read_edited(offset, buffer);
  if (!file_) return std::string_view(memory_.get(), size_).substr(offset, largest_in_memory);
  buffer.resize(std::min<std::uint64_t>(memory_pool.piece_size(), size_ - buffered_ - offset));
  file_.read(offset, buffer);
  return buffer;
}

std::string_view Payload::read_edited(std::uint64_t offset, std::string& buffer) const {
  std::uint64_t from = 0;  // in the original, and `offset` counts from there
  for (const auto& [place, text] : editing_->edits) {
    const std::uint64_t kept = place.offset - from;
    if (offset < kept) return editing_->original->read(from + offset, buffer).substr(0, kept - offset);
    if (offset - kept < text.size()) return std::string_view(text).substr(offset - kept);
    offset -= kept + text.size();
    from = place.end();
  }
  return editing_->original->read(from + offset, buffer);
}

Task<std::string> Payload::digest() const {
  if (!digest_.empty()) co_return digest_;
  if (!is_complete()) co_await until_it_has(size());
  Sha256 hash;
  std::string buffer;
  for (std::uint64_t offset = 0, turn_end = largest_in_memory; offset < size();) {
    if (offset >= turn_end) {
      turn_end += largest_in_memory;
      co_await sleep_for(0s);
    }
    const auto piece = read(offset, buffer);
    hash.add(piece);
    offset += piece.size();
  }
  co_return digest_ = hash.digest();
}

std::string Payload::text_at(TextPlace place) const {
  std::string text;
  for (std::string buffer; text.size() < place.length;)
    text += read(place.offset + text.size(), buffer).substr(0, place.length - text.size());
  return text;
}

void Payload::inspect(const std::function<void(std::string_view)>& inspector) const {
  file_ ? file_.inspect(inspector) : inspector({memory_.get(), size_});
}

}  // namespace backstop
