#include "proxy/net/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <vector>

#include "policies/route.hpp"

namespace backstop {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

auto reader_of(const std::string& pem) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
}

std::vector<Certificate> certificates_in(const std::string& pem) {
  std::vector<Certificate> certificates;
  const auto reader = reader_of(pem);
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  ERR_clear_error();
  return certificates;
}

/// Keeps a copy, because freeing a connection that was not shut down spoils the session that it holds.
int save_session(SSL* connection, SSL_SESSION* session) {
  static_cast<SavedSession*>(SSL_get_app_data(connection))->reset(SSL_SESSION_dup(session), SSL_SESSION_free);
  return 0;
}

constexpr std::string_view http2_or_http1 = "\2h2\10http/1.1";

int choose_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* /*user*/) {
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size,
                                           reinterpret_cast<const unsigned char*>(http2_or_http1.data()),
                                           http2_or_http1.size(), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

void use_certificate(SSL_CTX* context, const std::string& certificate_chain_pem, const std::string& key_pem) {
  const auto chain = certificates_in(certificate_chain_pem);
  if (chain.empty()) throw std::runtime_error("cert_file holds no PEM certificate");
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(reader_of(key_pem).get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  ERR_clear_error();
  if (!key) throw std::runtime_error("key_file holds no PEM private key without a passphrase");
  if (SSL_CTX_use_certificate(context, chain.front().get()) != 1) throw std::runtime_error(tls_error());
  for (std::size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context, chain[i].get());
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    throw std::runtime_error("key_file does not belong to cert_file (" + tls_error() + ")");
  }
}

/// Never destroyed, for the reason that OpenSSL's own state is not.
std::set<std::string>& further_roots() {
  static auto* const paths = new std::set<std::string>;
  return *paths;
}

/// The packaged program has Debian's OpenSSL in it, which by itself would look only where Debian keeps them.
void trust_systems_roots(SSL_CTX* context) {
  SSL_CTX_set_default_verify_paths(context);
  if (std::getenv("SSL_CERT_FILE") != nullptr ||  // NOLINT(concurrency-mt-unsafe): we set no variable
      ::access(X509_get_default_cert_file(), R_OK) == 0)
    return;
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                             "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (SSL_CTX_load_verify_file(context, bundle) == 1) break;
  }
  ERR_clear_error();
}

TlsConnection new_connection(SSL_CTX* context) {
  TlsConnection connection(SSL_new(context), SSL_free);
  if (!connection) throw std::runtime_error(tls_error());
  return connection;
}

}  // namespace

void set_up_tls() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

void trust_roots_in(std::string path) { further_roots().insert(std::move(path)); }

std::string tls_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason == nullptr ? "the connection was closed" : reason;
}

bool peer_refused_certificate() {
  constexpr std::array alerts{SSL_AD_CERTIFICATE_REQUIRED, SSL_AD_BAD_CERTIFICATE,     SSL_AD_UNSUPPORTED_CERTIFICATE,
                              SSL_AD_CERTIFICATE_REVOKED,  SSL_AD_CERTIFICATE_EXPIRED, SSL_AD_CERTIFICATE_UNKNOWN,
                              SSL_AD_UNKNOWN_CA,           SSL_AD_ACCESS_DENIED,       SSL_AD_DECRYPT_ERROR};
  const auto error = ERR_peek_last_error();
  return ERR_GET_LIB(error) == ERR_LIB_SSL &&
         std::ranges::count(alerts, ERR_GET_REASON(error) - SSL_AD_REASON_OFFSET) > 0;
}

bool holds_certificate(const std::string& pem) { return !certificates_in(pem).empty(); }

TlsContext::TlsContext(bool server)
    : context_(SSL_CTX_new(server ? TLS_server_method() : TLS_client_method()), SSL_CTX_free) {
  if (!context_) throw std::runtime_error(tls_error());
  SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION);
  // Many servers close without a close_notify. HTTP's own framing tells a cut body from a whole one.
  SSL_CTX_set_options(context_.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context_.get(), 1);
}

TlsContext TlsContext::for_server(const std::string& certificate_chain_pem, const std::string& key_pem) {
  TlsContext tls(true);
  use_certificate(tls.context_.get(), certificate_chain_pem, key_pem);
  SSL_CTX_set_alpn_select_cb(tls.context_.get(), choose_protocol, nullptr);
  return tls;
}

TlsContext TlsContext::for_client(const ClientPems& pems) {
  TlsContext tls(false);
  SSL_CTX* context = tls.context_.get();
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // The order that browsers use: AES-128 is the cheapest.
  SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  trust_systems_roots(context);
  for (const std::string& path : further_roots()) {
    if (SSL_CTX_load_verify_file(context, path.c_str()) != 1) SSL_CTX_load_verify_dir(context, path.c_str());
    ERR_clear_error();
  }
  for (const auto& root : certificates_in(pems.extra_roots))
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root.get());
  // A company's intermediate, given as ca_file, is trusted without its root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  if (!pems.certificate.empty()) {
    use_certificate(context, pems.certificate, pems.key);
    // Some gateways ask for it only once they have seen the path: in TLS 1.3 by a message, and before that by a new
    // handshake.
    SSL_CTX_set_post_handshake_auth(context, 1);
    SSL_CTX_clear_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);  // or that handshake would only resume the first
  }
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
  SSL_CTX_sess_set_new_cb(context, save_session);
  return tls;
}

TlsConnection TlsContext::accept() const {
  auto connection = new_connection(context_.get());
  SSL_set_accept_state(connection.get());
  return connection;
}

TlsConnection TlsContext::connect(const std::string& host, SavedSession& session, Alpn offer) const {
  auto connection = new_connection(context_.get());
  SSL_set_connect_state(connection.get());
  SSL_set_hostflags(connection.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const std::string name = host.ends_with('.') ? host.substr(0, host.size() - 1) : host;
  const bool expects_host = is_ip_address(name)
                                ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(connection.get()), name.c_str()) == 1
                                : SSL_set1_host(connection.get(), name.c_str()) == 1 &&
                                      SSL_set_tlsext_host_name(connection.get(), name.c_str()) == 1;
  if (!expects_host) throw std::runtime_error(tls_error());
  if (offer != Alpn::nothing) {
    const auto names = http2_or_http1.substr(offer == Alpn::http1 ? 3 : 0);
    SSL_set_alpn_protos(connection.get(), reinterpret_cast<const unsigned char*>(names.data()),
                        static_cast<unsigned>(names.size()));
  }
  SSL_set_app_data(connection.get(), &session);
  if (session) SSL_set_session(connection.get(), SavedSession(SSL_SESSION_dup(session.get()), SSL_SESSION_free).get());
  return connection;
}

}  // namespace backstop
