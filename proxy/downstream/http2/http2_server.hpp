#pragma once

#include <list>
#include <memory>
#include <unordered_map>

#include "proxy/downstream/http2/http2_link.hpp"
#include "proxy/downstream/session.hpp"
#include "proxy/net/stream.hpp"

namespace backstop {

/// One client's HTTP/2 connection, on nghttp2. Each stream is a link of its own, with a session of its own.
class Http2Server final : private ClientHolder {
 public:
  Http2Server(SessionHost& host, Stream& stream);
  Http2Server(const Http2Server&) = delete;
  ~Http2Server() override { host_.sessions.erase(this); }

  /// `opening` is what has been read of the connection so far.
  Task<> run(std::string opening);

 private:
  struct Callbacks;

  void cut_off() override;
  TimePoint idle_since() const override { return links_.empty() ? idle_since_ : never; }

  nghttp2_session* new_session();
  bool receive(std::string_view bytes);
  void note_reset();
  Task<> serve(Http2Link& link);
  Task<> read_frames();
  Task<> write_frames();
  Task<> until_idle_or_slow();

  SessionHost& host_;
  Stream& stream_;
  MemoryLease memory_{48 * kib};
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  Http2Wire wire_;
  std::optional<Http2Head> head_;  // that is arriving, which only one can be
  std::unordered_map<std::int32_t, Http2Link> links_;
  std::vector<Http2Link*> unserved_;
  TimePoint idle_since_ = now();
  TimePoint resets_paid_off_;
  bool is_reading_ = true;
  bool is_flooded_ = false;
  Signal link_ended_;
  std::list<Task<>> serving_;
};

}  // namespace backstop
