#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace backstop {

class Sha256 {
 public:
  Sha256();

  Sha256& add(std::string_view bytes);

  /// Adds the length too, so that no two lists of fields hash alike.
  Sha256& add_field(std::string_view bytes);

  /// The 32 bytes of the hash.
  std::string digest();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string hmac_sha256(std::string_view key, std::string_view text);

}  // namespace backstop
