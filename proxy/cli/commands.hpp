#pragma once

// Each command gives the process's exit status, or throws an exception whose text is for the user.

#include "proxy/cli/options.hpp"

namespace backstop {

int serve_command(const Options& options);
int run_command(const Options& options, const std::vector<std::string>& command);
int check_command(const std::string& file);
int explain_command(const Options& options, std::string method, std::string_view target);
int health_command(const Options& options);
int keys_list_command(const Options& options, std::string_view state);
int keys_release_command(const Options& options, std::string_view id);

}  // namespace backstop
