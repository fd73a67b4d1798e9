#include <fmt/format.h>

#include "proxy/cli/admin_request.hpp"
#include "proxy/cli/commands.hpp"
#include "proxy/settings/addresses.hpp"

namespace backstop {
namespace {

Endpoint admin_endpoint(const Options& options) {
  if (!options.admin.empty()) return parse_endpoint(options.admin);
  // A server goes on under its old policy while the file has errors, so they are no reason to fail here.
  const auto admin = load(options).settings.admin;
  if (!admin) throw std::runtime_error("not ready: the policy turns the admin listener off");
  return *admin;
}

}  // namespace

int health_command(const Options& options) {
  const std::string fault = ask_admin(admin_endpoint(options), "GET", "/readyz");
  if (!fault.empty()) throw std::runtime_error("not ready: " + fault);
  fmt::print("ready\n");
  return 0;
}

}  // namespace backstop
