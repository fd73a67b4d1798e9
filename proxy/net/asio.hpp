#pragma once

// Asio is slow to compile, so only this folder's own source files include it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include "proxy/net/event_loop.hpp"

namespace backstop {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

/// With the default executor, which may be of any type, each wait would cost several indirect calls.
using Executor = asio::io_context::executor_type;
using TcpSocket = asio::basic_stream_socket<tcp, Executor>;

struct EventLoop::Io {
  // Other threads only post to it, so its sockets need no locks.
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::steady_timer alarm{context};
};

/// Whether an Asio socket or descriptor may be ready in each direction. A task dies by destruction, and Asio's handlers
/// may come later, so they hold no more than a weak pointer to this.
template <class Handle>
struct Watched : std::enable_shared_from_this<Watched<Handle>> {
  struct Readiness {
    bool is_ready = false;  // set by Asio, and cleared by whoever finds it untrue
    bool is_watched = false;
    Signal signal;

    void set() {
      is_ready = true;
      signal.notify();
    }
  };

  Signal::Wait readable() { return wait(input, Handle::wait_read); }
  Signal::Wait writable() { return wait(output, Handle::wait_write); }

  std::shared_ptr<EventLoop::Io> io = EventLoop::current().io();  // which must outlive the handle
  Handle handle{io->context};
  Readiness input;
  Readiness output;

 private:
  Signal::Wait wait(Readiness& readiness, typename Handle::wait_type direction) {
    if (!readiness.is_ready && !readiness.is_watched) {
      readiness.is_watched = true;
      handle.async_wait(direction, [owner = this->weak_from_this(), &readiness](error_code /*met by the next call*/) {
        if (owner.expired()) return;
        readiness.is_watched = false;
        readiness.set();
      });
    }
    return readiness.signal.wait_unless(readiness.is_ready);
  }
};

}  // namespace backstop
