#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace backstop {

/// One T for each name. An entry lasts while a chain uses it, so it survives a reload that keeps its route.
template <class T>
class NamedTable {
 public:
  std::shared_ptr<T> operator[](const std::string& name) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
    auto value = values_[name].lock();
    if (!value) values_[name] = value = std::make_shared<T>();
    return value;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<T>> values_;
};

}  // namespace backstop
