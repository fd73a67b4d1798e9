#include "proxy/core/sha256.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <stdexcept>

namespace backstop {

static const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // Looking the algorithm up costs more than hashing a small request.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  if (!context_ || EVP_DigestInit_ex(context_.get(), algorithm, nullptr) != 1) {
    throw std::runtime_error("OpenSSL offers no SHA-256");
  }
}

Sha256& Sha256::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

Sha256& Sha256::add_field(std::string_view bytes) { return add(std::to_string(bytes.size()) + ":").add(bytes); }

std::string Sha256::digest() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  EVP_DigestFinal_ex(context_.get(), bytes.data(), nullptr);
  return {bytes.begin(), bytes.end()};
}

HmacSha256::HmacSha256(std::string_view key) : context_(nullptr, EVP_MAC_CTX_free) {
  static EVP_MAC* const algorithm = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
  std::string digest = "SHA256";
  const std::array parameters{OSSL_PARAM_construct_utf8_string("digest", digest.data(), 0), OSSL_PARAM_construct_end()};
  if (algorithm != nullptr) context_.reset(EVP_MAC_CTX_new(algorithm));
  if (!context_ || EVP_MAC_init(context_.get(), bytes_of(key), key.size(), parameters.data()) != 1)
    throw std::runtime_error("OpenSSL offers no HMAC");
}

std::string HmacSha256::of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  EVP_MAC_init(context_.get(), nullptr, 0, nullptr);
  EVP_MAC_update(context_.get(), bytes_of(text), text.size());
  EVP_MAC_final(context_.get(), bytes.data(), nullptr, bytes.size());
  return {bytes.begin(), bytes.end()};
}

}  // namespace backstop
