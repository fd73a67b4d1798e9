#include <boost/json/parse.hpp>

#include "text/json_view.hpp"

namespace backstop {

std::string JsonView::decoded() const {
  if (!is_string()) return {};
  boost::system::error_code error;
  const auto value = boost::json::parse(raw(), error);
  return error ? std::string(text()) : std::string(value.get_string());
}

}  // namespace backstop
