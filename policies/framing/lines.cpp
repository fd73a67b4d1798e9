#include "policies/framing/framer.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

class LineFramer final : public Framer {
 public:
  bool may_start(BodyStart start) const override { return start == BodyStart::object; }

  std::optional<Event> next(std::string_view unread) override {
    const auto end = unread.find('\n', searched_);
    searched_ = end == std::string_view::npos ? unread.size() : 0;
    return end == std::string_view::npos ? std::nullopt : std::optional{last(unread.substr(0, end + 1))};
  }

  Event last(std::string_view bytes) override { return {.size = bytes.size(), .data = trim(bytes)}; }
  std::string_view closing_of(std::string_view /*bytes*/) const override { return {}; }
  std::string write(std::string_view /*name*/, std::string_view data) const override {
    return std::string(data) + "\n";
  }

 private:
  std::size_t searched_ = 0;
};

}  // namespace

std::unique_ptr<Framer> line_framer() { return std::make_unique<LineFramer>(); }

}  // namespace backstop
