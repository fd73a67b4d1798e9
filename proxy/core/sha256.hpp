#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;
struct evp_mac_ctx_st;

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

/// Setting a key up costs more than using it, so keep one that is used again.
class HmacSha256 {
 public:
  explicit HmacSha256(std::string_view key);

  std::string of(std::string_view text);

 private:
  std::unique_ptr<evp_mac_ctx_st, void (*)(evp_mac_ctx_st*)> context_;
};

}  // namespace backstop
