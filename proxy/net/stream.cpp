#include "proxy/net/stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>

#include "proxy/net/event_loop.hpp"
#include "text/byte_size.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_read = 64 * kib;
constexpr std::size_t most_sent_without_waiting = 1 * mib;
constexpr std::size_t tls_memory = 24 * kib;
constexpr std::size_t tls_record = 16 * kib;
constexpr std::size_t largest_joined = 4 * kib;  // copying this much costs less than sending it in pieces

// Scratch space, shared by a thread's streams. Nothing stays in it across a wait.
thread_local std::string plaintext;
thread_local std::string ciphertext;

/// What the socket does not take of it is kept.
std::size_t largest_send() { return 2 * memory_pool.piece_size(); }

std::size_t size_of(const Pieces& pieces) { return pieces[0].size() + pieces[1].size() + pieces[2].size(); }
bool is_empty(const Pieces& pieces) { return size_of(pieces) == 0; }

/// Whether to copy the first bytes into one record with those that follow.
bool is_worth_joining(std::size_t first, std::size_t all) {
  return first < tls_record && first < all && (all - first - 1) / tls_record == (all - 1) / tls_record;
}

/// Removes and returns up to `count` bytes from the front.
Pieces take(Pieces& pieces, std::size_t count) {
  Pieces taken;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    taken.at(i) = pieces.at(i).substr(0, count);
    pieces.at(i).remove_prefix(taken.at(i).size());
    count -= taken.at(i).size();
  }
  return taken;
}

}  // namespace

/// Lets OpenSSL read straight from the socket, and write into a buffer so that several records go in one send.
struct Stream::Bio {
  static Stream& stream_of(BIO* bio) { return *static_cast<Stream*>(BIO_get_data(bio)); }

  static int read(BIO* bio, char* into, std::size_t size, std::size_t* count) {
    Stream& stream = stream_of(bio);
    const Transfer got =
        stream.socket_.may_have_input() ? stream.socket_.receive({into, size}) : Transfer{Transfer::would_block};
    stream.last_receive_ = got.status;
    BIO_clear_retry_flags(bio);
    if (got.status == Transfer::would_block) BIO_set_retry_read(bio);
    *count = got.bytes;
    return got.status == Transfer::moved ? 1 : 0;
  }

  static int write(BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
    stream_of(bio).tls_output_->append(bytes, size);
    *count = size;
    return 1;
  }

  static long control(BIO* bio, int command, long /*number*/, void* /*pointer*/) {
    const bool at_end = command == BIO_CTRL_EOF && stream_of(bio).last_receive_ == Transfer::closed;
    return command == BIO_CTRL_FLUSH || at_end ? 1 : 0;
  }

  static BIO* open(Stream& stream) {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "backstop");
      BIO_meth_set_read_ex(made, read);
      BIO_meth_set_write_ex(made, write);
      BIO_meth_set_ctrl(made, control);
      return made;
    }();
    BIO* bio = BIO_new(method);
    if (bio == nullptr) throw std::bad_alloc();
    BIO_set_data(bio, &stream);
    BIO_set_init(bio, 1);
    return bio;
  }
};

Task<std::optional<HandshakeError>> Stream::handshake(TlsConnection tls) {
  tls_ = std::move(tls);
  own_memory_.hold(tls_memory);
  BIO* bio = Bio::open(*this);
  SSL_set_bio(tls_.get(), bio, bio);
  for (;;) {
    ERR_clear_error();
    const int state = SSL_get_error(tls_.get(), SSL_do_handshake(tls_.get()));
    if (state != SSL_ERROR_NONE && state != SSL_ERROR_WANT_READ) break;
    const bool written = co_await write({});
    if (!written) break;
    if (state == SSL_ERROR_NONE) co_return std::nullopt;
    co_await socket_.readable();
  }
  note_tls_error();
  flush();  // the alert that tells the peer why
  const long verdict = SSL_get_verify_result(tls_.get());
  HandshakeError error{verdict != X509_V_OK, tls_error()};
  if (error.bad_certificate) error.detail = X509_verify_cert_error_string(verdict);
  co_return std::move(error);
}

std::string_view Stream::protocol() const {
  const unsigned char* name = nullptr;
  unsigned length = 0;
  if (tls_) SSL_get0_alpn_selected(tls_.get(), &name, &length);
  return {reinterpret_cast<const char*>(name), length};
}

Transfer Stream::read(std::span<char> into) {
  if (tls_) {
    const std::size_t unsent = unsent_.size();
    const Transfer got = read_tls(into);
    if (unsent_.size() > unsent) flush();  // TLS has answered its peer, as with our certificate
    return got;
  }
  return socket_.may_have_input() ? socket_.receive(into) : Transfer{Transfer::would_block};
}

Transfer Stream::read(std::string& out, std::size_t at_most) {
  thread_local std::vector<char> scratch(largest_read);  // an array would take room in threads that never read
  const Transfer got = read(std::span(scratch).first(std::min(at_most, scratch.size())));
  out.append(scratch.data(), got.bytes);
  return got;
}

Transfer Stream::read_tls(std::span<char> into) {
  std::size_t total = 0;
  while (total < into.size() && (socket_.may_have_input() || SSL_has_pending(tls_.get()) == 1)) {
    std::size_t count = 0;
    if (SSL_read_ex(tls_.get(), into.data() + total, into.size() - total, &count) == 1) {
      total += count;
      has_read_ = true;
      // A session ticket, which comes before the first answer, leaves a write buffer behind. Between records it is safe
      // to free.
      if (!has_freed_buffers_ && SSL_has_pending(tls_.get()) == 0)
        has_freed_buffers_ = SSL_free_buffers(tls_.get()) == 1;
      continue;
    }
    const int state = SSL_get_error(tls_.get(), 0);
    if (state == SSL_ERROR_SSL) note_tls_error();
    ERR_clear_error();
    if (state == SSL_ERROR_WANT_READ) break;
    if (total == 0) return {state == SSL_ERROR_ZERO_RETURN ? Transfer::closed : Transfer::failed};
    socket_.assume_input();  // so that the next read meets the same end
    break;
  }
  return {total == 0 ? Transfer::would_block : Transfer::moved, total};
}

void Stream::note_tls_error() {
  if (!has_read_ && peer_refused_certificate()) certificate_refusal_ = ERR_reason_error_string(ERR_peek_last_error());
}

Task<bool> Stream::write(std::string_view first, std::string_view second, std::string_view third) {
  Pieces pieces{first, second, third};
  co_await take_turns();
  for (;;) {
    if (!flush()) co_return false;
    // A peer that always takes more must not keep the loop from everyone else.
    while (unsent_.empty() && !is_empty(pieces) && sent_without_waiting_ < most_sent_without_waiting) {
      if (!send_some(pieces)) co_return false;
    }
    if (unsent_.empty() && is_empty(pieces)) co_return true;
    co_await socket_.writable();
    sent_without_waiting_ = 0;
    if (on_drain) on_drain();
  }
}

bool Stream::send_some(Pieces& pieces) {
  if (!tls_ && size_of(pieces) <= largest_joined) {
    plaintext.clear();
    for (std::string_view& piece : pieces) plaintext += std::exchange(piece, {});
    return send_or_keep({plaintext});
  }
  if (!tls_) return send_or_keep(take(pieces, largest_send()));
  ciphertext.clear();
  tls_output_ = &ciphertext;
  const bool encrypted = encrypt_some(pieces);
  tls_output_ = &unsent_;
  return encrypted && send_or_keep({ciphertext});
}

bool Stream::encrypt_some(Pieces& pieces) {
  // The last bytes of a message are worth a slightly larger send, to save one of their own.
  const std::size_t most = largest_send();
  const auto left = size_of(pieces);
  Pieces batch = take(pieces, left < most + most / 8 ? left : most);
  while (!is_empty(batch)) {
    auto bytes = *std::ranges::find_if_not(batch, &std::string_view::empty);
    if (!is_worth_joining(bytes.size(), size_of(batch))) {
      take(batch, bytes.size());
    } else {
      plaintext.clear();
      for (const auto piece : take(batch, tls_record)) plaintext += piece;
      bytes = plaintext;
    }
    if (std::size_t written = 0; SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &written) != 1) {
      ERR_clear_error();
      return false;
    }
  }
  return true;
}

bool Stream::send_or_keep(const Pieces& pieces) {
  const Transfer sent = socket_.send(pieces);
  Pieces left = pieces;
  take(left, sent.bytes);
  for (const auto piece : left) unsent_ += piece;
  unsent_memory_.hold(unsent_.size());
  if (sent.bytes >= 4 * kib) sent_without_waiting_ += sent.bytes;
  return sent.status != Transfer::failed;
}

bool Stream::flush() {
  if (unsent_.empty()) return true;
  const std::string waiting = std::move(unsent_);
  unsent_.clear();
  return send_or_keep({waiting});
}

void Stream::finish_writing() {
  if (tls_) {
    SSL_shutdown(tls_.get());
    ERR_clear_error();
  }
  flush();
  socket_.stop_sending();
}

}  // namespace backstop
