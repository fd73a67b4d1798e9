#pragma once

// Whatever has one form on Linux and another on macOS.

#include <sys/stat.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <system_error>
#include <vector>

#include "proxy/core/file_descriptor.hpp"

namespace backstop::host {

/// The TCP option for how long a connection is silent before it is probed.
extern const int keep_alive_idle;

/// Waits until a file's bytes would outlast a power cut.
std::error_code flush_to_disk(int file);

/// Gives the disk back a file's bytes before `end`, where the file system can.
void free_start_of(int file, std::uint64_t end);

/// When a file or its inode last changed.
timespec change_time(const struct stat& status);

/// A descriptor that has something to read whenever one of the files may have changed. Empty where we cannot get one.
FileDescriptor watch_files(const std::vector<std::filesystem::path>& paths);

/// Whether a key such as Ctrl-C sent the signal, and so sent it to our children too.
bool came_from_keyboard(const siginfo_t& signal);

/// Call it before any other thread starts.
void tune_malloc();
void trim_malloc();

}  // namespace backstop::host
