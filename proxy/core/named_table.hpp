#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace backstop {

/// One T for each name. An entry lasts while anything uses it, so it survives a reload that still needs it.
template <class T, class Name = std::string>
class NamedTable {
 public:
  /// Makes it from the arguments, if there is none.
  template <class... Arguments>
  std::shared_ptr<T> get(const Name& name, const Arguments&... arguments) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
    auto value = values_[name].lock();
    if (!value) values_[name] = value = std::make_shared<T>(arguments...);
    return value;
  }

 private:
  std::mutex mutex_;
  std::map<Name, std::weak_ptr<T>> values_;
};

}  // namespace backstop
