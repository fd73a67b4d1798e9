#pragma once

#include <map>

#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {

/// Each member is a host of one letter.
class PoolTest : public PipelineTest {
 protected:
  PoolTest() {
    vendor.decide = [this](const Seen& seen) {
      vendor.seen.push_back(seen);
      return scripts.contains(seen.host) ? scripts.at(seen.host) : json(200);
    };
  }

  static std::string pool_of(std::string_view members, std::string_view keys_of_each = "") {
    std::string listed;
    for (const char name : members)
      listed += fmt::format("{{name: {0}, upstream: 'http://{0}', {1}}},", name, keys_of_each);
    return fmt::format("pool: [{}]", listed);
  }

  static Request talk(int topic, const std::vector<Headers::Field>& headers = {}) {
    return post(chat, fmt::format(R"({{"model":"m","messages":[{{"role":"user","content":"{}"}}]}})", topic), headers);
  }

  static Script failing_with(int status, std::string_view code) {
    return json(status, fmt::format(R"({{"error":{{"code":"{}"}}}})", code));
  }

  /// The hosts that were asked since the last time that this was.
  std::string hosts() {
    std::string letters;
    for (const Seen& seen : std::exchange(vendor.seen, {})) letters += seen.host.front();
    return letters;
  }

  std::string hosts_for(Request request) {
    hosts();
    last = call(std::move(request));
    return hosts();
  }

  /// A conversation that belongs to that member.
  int topic_at(std::string_view member) {
    int topic = next_topic_;
    while (hosts_for(talk(topic)) != member) ++topic;
    next_topic_ = topic + 1;
    return topic;
  }

  std::map<std::string, Script> scripts;
  Reply last;

 private:
  int next_topic_ = 0;
};

}  // namespace backstop::test
