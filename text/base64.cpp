#include "text/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>

#include "text/strings.hpp"

namespace backstop {
namespace {

/// `coder` is one of OpenSSL's two, which give the length that they wrote, or -1.
std::string convert(std::string_view from, int (*coder)(unsigned char*, const unsigned char*, int)) {
  std::string to(EVP_ENCODE_LENGTH(from.size()), '\0');
  const int length = coder(reinterpret_cast<unsigned char*>(to.data()),
                           reinterpret_cast<const unsigned char*>(from.data()), static_cast<int>(from.size()));
  to.resize(std::max(length, 0));
  return to;
}

}  // namespace

std::string to_base64(std::string_view bytes) { return convert(bytes, EVP_EncodeBlock); }

std::string from_base64(std::string_view text) {
  std::string digits(before(text, '='));
  const std::size_t length = digits.size() * 3 / 4;
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  digits.resize((digits.size() + 3) / 4 * 4, '=');
  return convert(digits, EVP_DecodeBlock).substr(0, length);
}

}  // namespace backstop
