#pragma once

#include <termios.h>

namespace backstop {

/// Whether a program has taken a terminal for a screen of its own, which any line of ours would spoil.
inline bool is_drawn_on(int terminal) {
  termios modes{};
  return ::tcgetattr(terminal, &modes) == 0 && (modes.c_lflag & ICANON) == 0;
}

}  // namespace backstop
