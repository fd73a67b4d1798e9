#include "proxy/auth/program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <system_error>

#include "proxy/core/file_descriptor.hpp"
#include "proxy/net/event_loop.hpp"
#include "text/byte_size.hpp"
#include "text/strings.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): only some systems declare it

namespace backstop {
namespace {

constexpr Duration longest_program_run = 30s;
constexpr Duration exit_poll = 10ms;
constexpr std::size_t longest_program_output = 64 * kib;

/// It leads a process group of its own, so that its children can be ended with it.
pid_t start_program(Program& program, int output) {
  std::vector<char*> words(program.words.size() + 1);
  std::ranges::transform(program.words, words.begin(), [](std::string& word) { return word.data(); });
  std::vector<char*> variables;
  const auto replaced = before(program.one_more_variable, '=');
  if (!replaced.empty()) variables.push_back(program.one_more_variable.data());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (before(*entry, '=') != replaced) variables.push_back(*entry);
  }
  variables.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  if (!program.folder.empty()) posix_spawn_file_actions_addchdir_np(&files, program.folder.c_str());
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words.front(), &files, &attributes, words.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot run " + in_quotes(program.words.front()));
  return child;
}

/// Gives its wait status, or nothing if it must be ended. A daemon that it leaves behind may keep the pipe open.
Task<std::optional<int>> collect_output(pid_t child, int pipe, std::string& output) {
  for (const TimePoint limit = now() + longest_program_run; now() < limit && output.size() <= longest_program_output;) {
    int status = 0;
    const bool has_ended = ::waitpid(child, &status, WNOHANG) != 0;
    std::array<char, 4 * kib> piece{};
    for (ssize_t count = 0;
         output.size() <= longest_program_output && (count = ::read(pipe, piece.data(), piece.size())) > 0;)
      output.append(piece.data(), count);
    if (has_ended) co_return status;
    co_await sleep_for(exit_poll);
  }
  co_return std::nullopt;
}

}  // namespace

std::string output_of(Program program) {
  EventLoop loop;
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  const FileDescriptor reading(ends[0]);
  const FileDescriptor writing(ends[1]);
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  ::fcntl(reading.get(), F_SETFL, O_NONBLOCK);

  const pid_t child = start_program(program, writing.get());
  std::string output;
  const std::optional<int> status = loop.run(collect_output(child, reading.get(), output));
  if (status == 0) return std::string(trim(without_byte_order_mark(output)));
  const std::string name = in_quotes(program.words.front());
  if (status)
    throw std::runtime_error(fmt::format("{} failed with status {}: run it yourself to see why", name,
                                         WIFEXITED(*status) ? WEXITSTATUS(*status) : 128 + WTERMSIG(*status)));
  ::kill(-child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  throw std::runtime_error(fmt::format("{} ran for over {}, or printed over {}", name,
                                       format_duration(longest_program_run), format_byte_size(longest_program_output)));
}

}  // namespace backstop
