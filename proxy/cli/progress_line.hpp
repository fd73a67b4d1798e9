#pragma once

#include <deque>

#include "proxy/server/server.hpp"

namespace backstop {

/// The line of --progress, on stderr. On a terminal it has the last row, and the command's output scrolls above it.
class ProgressLine {
 public:
  explicit ProgressLine(Server& server) : server_(server) {}
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() { hide(); }

  /// Gives how soon to call it again.
  Duration update();
  /// Gives the terminal its last row back, until the next update.
  void hide();

 private:
  struct Sample {
    TimePoint time;
    long calls = 0;
  };

  std::string text_of(const Server::Activity& activity, TimePoint time);
  void draw(std::string text);

  Server& server_;
  std::deque<Sample> samples_{{std::chrono::steady_clock::now()}};
  int rows_ = 0;  // of the terminal, while the line is on it
};

}  // namespace backstop
