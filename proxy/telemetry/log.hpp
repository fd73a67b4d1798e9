#pragma once

#include <exception>
#include <initializer_list>
#include <span>
#include <string_view>

/// The process's log. Writing to it never waits for the output: when that is blocked, lines are dropped and counted.
namespace backstop::log {

enum class Level { debug, info, warn, error, off };
enum class Format { automatic, text, json };

enum class Calls { none, troubled, all };

struct Settings {
  Level level = Level::info;
  Format format = Format::automatic;
  bool access = true;
  bool shares_terminal = false;  // with a program, whose output comes first
};

/// A field with an empty value is left out.
struct Field {
  std::string_view name;
  std::string_view value;
  bool verbatim = false;  // a number, or something already written in the log's format
};

using Fields = std::initializer_list<Field>;

/// Until this is called, the log goes to stderr.
void send_to(int descriptor);
void configure(const Settings& settings);

bool wants(Level level);
Calls wanted_calls();
bool is_json();

void write(Level level, std::string_view message, Fields fields);

inline void info(std::string_view message, Fields fields = {}) { write(Level::info, message, fields); }
inline void warn(std::string_view message, Fields fields = {}) { write(Level::warn, message, fields); }
inline void error(std::string_view message, Fields fields = {}) { write(Level::error, message, fields); }

/// Warns at most once a minute for each message and first field.
void warn_rarely(std::string_view message, Fields fields = {});

/// Runs work that nothing above could take an exception from, and logs one in place of ending the process.
template <class Work>
void failure_of(std::string_view what, Work work) {
  try {
    work();
  } catch (const std::exception& failure) {
    error("this failed, and the rest goes on", {{"what", what}, {"error", failure.what()}});
  }
}

/// Waits for what has been logged to be written, but not for ever. It takes the terminal to be free.
void flush();

std::size_t dropped_lines();

}  // namespace backstop::log
