#pragma once

#include <memory>
#include <variant>

#include "policies/dialects/usage.hpp"
#include "policies/retry/verdict.hpp"
#include "proxy/async/task.hpp"
#include "proxy/core/headers.hpp"
#include "proxy/core/payload.hpp"

namespace backstop {

class Dialect;

inline constexpr std::string_view aws_error_header = "x-amzn-errortype";

/// A request without its framing and hop-by-hop headers. Copies share the body.
struct Request {
  std::string method;
  std::string target;
  Headers headers;
  std::shared_ptr<const Payload> body;  // null when the request has none
  bool wants_websocket = false;
  std::optional<std::uint64_t> declared_length;  // of the body, known before it has come
  bool is_http_1_0 = false;

  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  std::uint64_t body_size() const { return body ? body->size() : 0; }
};

/// How a body stands after a read.
struct Progress {
  enum Flow {
    more,
    closing,  // the dialect's final event has been read, and only the end is still to come
    end,
    spoiled,  // it ended in good order, with a failure that is the application's to handle
    cut,
  };

  Flow flow = more;
  Cause cause = Cause::dropped;  // of a cut, or vendor_error where an error spoiled it
  bool raises = false;           // the bytes already hold an error event that the SDKs raise on
  Fault fault = Fault::none;     // what the vendor's error means
  std::optional<Usage> usage;    // from `closing` on

  bool goes_on() const { return flow == more || flow == closing; }
  bool is_whole() const { return flow == closing || flow == end; }
  bool has_failed() const { return flow == cut || (flow == spoiled && cause == Cause::vendor_error); }
};

/// An answer's bytes, pulled by their reader, which gives backpressure. Dropping an unfinished body closes its
/// connection.
class Body {
 public:
  virtual ~Body() = default;

  /// Appends the next bytes to `out`. Cancelling a read loses nothing, and the last result repeats.
  virtual Task<Progress> read(std::string& out) = 0;

  /// Sends bytes the other way, which only the body of a 101 can do.
  virtual Task<bool> write(std::string_view /*bytes*/) { return ready(false); }
};

/// How a call ended in failure.
struct GiveUp {
  GaveUp reason = GaveUp::not_retryable;
  bool stops_client = false;            // another try by the client would be wrong
  bool may_have_acted = false;          // in any attempt
  std::optional<int> final_status;      // that the client gets in place of the real one
  std::optional<Duration> retry_after;  // when the gate turned the call away
};

/// Layers read and write the typed facts. Headers of our own are written from them, and only at the end.
struct ResponseHead {
  int status = 200;
  std::string reason;
  Headers headers;                             // without framing, except the Content-Length of an answer to HEAD
  std::optional<std::uint64_t> stream_length;  // where the vendor declared it
  bool ends_with_connection = false;           // it has neither a length nor chunks
  bool inspected = false;                      // the stream gives whole events of the call's dialect

  Verdict verdict;
  std::size_t attempt = 0;      // that it came from, as an index into its call's trace
  std::size_t target = 0;       // that answered
  std::string upstream;         // as it is shown, where the call could have gone to several
  std::string stop_reason;      // of a plain answer
  std::optional<Usage> usage;   // of an answer that is whole
  std::string injected_faults;  // that any attempt met, so that the clients which share it are told too
  std::optional<GiveUp> gave_up;
  std::string_view own_error;  // the code of an error that is ours
  bool is_made_up = false;     // by an injected fault
  bool refused_by_us = false;
  bool replayed = false;  // it was made for an earlier request with the same key

  bool has_media_type(std::string_view type) const;
};

struct Response : ResponseHead {
  Response() = default;
  explicit Response(ResponseHead head) : ResponseHead(std::move(head)) {}

  /// Makes this JSON its whole body, with the headers that describe it.
  void set_error(std::string json);

  std::string body;
  MemoryLease lease;             // for `body`
  std::unique_ptr<Body> stream;  // where set, it stands in for `body`
};

/// An attempt that got no answer.
struct Failure {
  Cause cause = Cause::dropped;
  bool sent = false;  // whether any byte of the request left us
  std::string detail;
  std::optional<Hold> hold;  // when a gate kept it back
  std::size_t target = 0;
};

using Outcome = std::variant<Response, Failure>;

Verdict verdict_of(const Outcome& outcome);

/// An error of our own, in a dialect's shape.
Response error_response(const Dialect& dialect, const Problem& problem, GaveUp reason);

/// The same, for an error that another try by the SDK would only meet again.
Response refusal(const Dialect& dialect, const Problem& problem, GaveUp reason = GaveUp::not_retryable);

Problem problem_of(const Failure& failure);

}  // namespace backstop
