#pragma once

namespace backstop {

/// Runs the real proxy against a built-in vendor, all on loopback, and prints what it measures.
int run_demo();

}  // namespace backstop
