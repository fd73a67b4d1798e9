#pragma once

namespace backstop {

/// Call it first of all. It tells OpenSSL how to allocate, and to free nothing at exit, when a thread may still be
/// reading the system's roots.
void set_up_tls_memory();

}  // namespace backstop
