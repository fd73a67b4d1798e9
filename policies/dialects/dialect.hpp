#pragma once

#include <span>
#include <vector>

#include "policies/streams/stream_grammar.hpp"
#include "text/duration.hpp"
#include "text/json_view.hpp"

namespace backstop {

/// What a POST does. Sending any but the first again can cost only money, unless its body says otherwise.
enum class Work {
  unknown,
  lookup,    // in something that the account holds
  counting,  // of tokens, which uses none of the model's limits
  scoring,   // an embedding, a ranking or a label, which means something only beside others of the same model
  generation,
};

/// What a dialect knows of a POST from its path alone.
struct Operation {
  Work work = Work::unknown;
  const StreamGrammar* stream = nullptr;  // its event stream, where we know it
  bool always_streams = false;            // even as application/json
  bool may_pause = false;                 // can stop with pause_turn
  bool may_give_media = false;            // or text, where other inference always gives JSON or events
  bool honors_keys = false;               // its vendor documents Idempotency-Key
  bool is_kept = false;                   // by the account, for a later call to name

  bool is_inference() const { return work >= Work::counting; }
  bool only_counts() const { return work == Work::counting; }
  bool is_billed() const { return work > Work::counting; }
};

/// Where in a cloud a request is meant to go, as far as it says.
struct Place {
  std::string_view region;
  std::string_view service;  // where a region has several hosts
};

/// One vendor's ways. The defaults suit an API that we know nothing about.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual std::string_view name() const = 0;
  virtual std::string_view default_upstream() const { return {}; }

  /// The dialect that it copies, or else itself.
  virtual const Dialect& family() const { return *this; }

  /// What stands for /v1 in the paths of its OpenAI endpoint.
  virtual std::string_view openai_path() const { return "/v1"; }

  /// A cloud has a host for each place, and no default upstream.
  virtual bool is_cloud() const { return false; }
  virtual Place place_in(std::string_view /*path*/) const { return {}; }
  virtual std::string host_at(Place /*place*/) const { return {}; }

  /// The variable that the vendor's SDKs take their base URL from, and the version that they expect it to end in.
  virtual std::string_view base_url_variable() const { return {}; }
  virtual std::string_view base_url_version() const { return {}; }

  /// Of its own endpoints.
  virtual Operation operation(std::string_view /*path*/) const { return {}; }

  /// The model's name where the path holds it, as a view into the path.
  virtual std::string_view model_in_path(std::string_view /*path*/) const { return {}; }

  /// The status with which it turns work away.
  virtual int overload_status() const { return 503; }

  /// The JSON that makes the vendor's SDKs raise their usual exception.
  virtual std::string error_body(const Problem& problem) const = 0;

  /// Whether an error answer has that shape.
  virtual bool is_own_error(JsonView /*body*/) const { return true; }
};

const Dialect& openai_dialect();
const Dialect& anthropic_dialect();
const Dialect& gemini_dialect();
const Dialect& bedrock_dialect();
const Dialect& vertex_dialect();
const Dialect& generic_dialect();

/// The well-known servers of OpenAI's API.
std::vector<const Dialect*> look_alike_dialects();

std::span<const Dialect* const> all_dialects();
const Dialect* find_dialect(std::string_view name);

/// What a POST to this path is. Servers speak one another's APIs, so any vendor's endpoints count on a vendor's route.
Operation operation_of(const Dialect& dialect, std::string_view path);

/// An error answer of any vendor as this one's SDKs expect it. AWS gives the error's `type` in a header.
std::string in_shape_of(const Dialect& dialect, int status, std::string_view body, std::string_view type = {});

/// The segment of a path that follows `opening`, as a view into the path. Empty if there is none.
std::string_view segment_after(std::string_view path, std::string_view opening);

bool ends_with_any(std::string_view path, std::initializer_list<std::string_view> endings);

}  // namespace backstop
