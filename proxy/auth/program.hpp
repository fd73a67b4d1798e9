#pragma once

#include <string>
#include <vector>

namespace backstop {

struct Program {
  std::vector<std::string> words;
  std::string folder;             // to run it in, or empty
  std::string one_more_variable;  // as NAME=VALUE, or empty
};

/// What it prints, trimmed. Throws std::runtime_error if it fails, and quotes neither its arguments nor its output,
/// which may be secret.
std::string output_of(Program program);

}  // namespace backstop
