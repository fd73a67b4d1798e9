#pragma once

#include <memory>
#include <string>

struct ssl_st;
struct ssl_ctx_st;
struct ssl_session_st;

namespace backstop {

/// Call it first of all. It tells OpenSSL to free nothing at exit, when a thread may still be reading the system's
/// roots.
void set_up_tls();

/// Has every client trust a file or a folder of roots too. Call it before any other thread starts.
void trust_roots_in(std::string path);

using TlsConnection = std::unique_ptr<ssl_st, void (*)(ssl_st*)>;

/// The newest session with one upstream, for the next connection to resume.
using SavedSession = std::shared_ptr<ssl_session_st>;

/// What a client offers to speak.
enum class Alpn { nothing, http1, http2_or_http1 };

/// PEM text, all of which may be empty.
struct ClientPems {
  std::string extra_roots;  // trusted beside the system's
  std::string certificate;
  std::string key;

  auto operator<=>(const ClientPems&) const = default;  // NOLINT(modernize-use-nullptr): it misreads the 0
};

/// What all TLS connections of one kind share. Its constructors throw std::runtime_error with the cause.
class TlsContext {
 public:
  static TlsContext for_server(const std::string& certificate_chain_pem, const std::string& key_pem);

  /// Reading the system's roots takes tens of milliseconds.
  static TlsContext for_client(const ClientPems& pems);

  TlsConnection accept() const;

  /// Checks that the peer is `host`. `session` is resumed and renewed, and must outlive the connection.
  TlsConnection connect(const std::string& host, SavedSession& session, Alpn offer) const;

 private:
  explicit TlsContext(bool server);

  std::shared_ptr<ssl_ctx_st> context_;
};

bool holds_certificate(const std::string& pem);

/// Whether OpenSSL's latest error is the peer's word that it lacks our certificate, or does not accept it.
bool peer_refused_certificate();

/// OpenSSL's words on its latest error, which this clears.
std::string tls_error();

}  // namespace backstop
