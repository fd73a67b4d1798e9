#include "proxy/settings/spend_keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "proxy/settings/keys.hpp"
#include "proxy/settings/mapping.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

Price read_price(const Value& value) {
  Price price{value.key()};
  const std::string scope = "prices." + printable(value.key());
  KeyOrigins origins;
  const std::size_t faults_before = value.context().diagnostics.size();
  Mapping().allow(price_keys(), price).read(value, scope, origins);
  if (value.context().diagnostics.size() > faults_before) return price;
  value.check(scope, [&] {
    if (!origins.contains("input") || !origins.contains("output"))
      throw std::invalid_argument("needs both input and output: write 0 for one that is free");
  });
  return price;
}

SpendBound bound_of(const Route& route, const Rule& rule) {
  const std::string& scope = rule.origins.at("spend").scope;
  const auto match = rule.origins.find("match");
  const bool is_own = match != rule.origins.end() && match->second.scope == scope;
  const SpendPolicy& limits = rule.policy.spend;
  // Not by a rule's number, or adding one would give the others a new start.
  const std::string matched =
      is_own ? fmt::format("{} {} {}", fmt::join(rule.methods, ","), rule.path, fmt::join(rule.models, ",")) : "";
  const std::string& service = route.rules.back().policy.idempotency.name_space;
  return {
      limits, SpendBound::Kind::periodic,
      fmt::format("{}\n{}\n{}\n{}\n{}", service, route.name, matched, limits.per / 1ms, static_cast<int>(limits.by)),
      is_own ? scope : "route " + route.name};
}

}  // namespace

Codec<std::vector<Price>> prices() {
  const auto read = [](const Value& map) {
    std::vector<Price> all;
    for (const Value& member : map.members()) {
      // Only a * matches a *, so what matches a pattern matches all that it stands for.
      if (const Price* earlier = price_of(all, member.key())) {
        map.context().doubts.push_back(
            {member.key_position(), fmt::format("this price is never used, since {} matches first: move it above that",
                                                in_quotes(earlier->pattern))});
      }
      all.push_back(read_price(member));
    }
    return all;
  };
  const auto& keys = price_keys();
  return {read, [](const std::vector<Price>& all) { return fmt::format("({} listed)", all.size()); },
          table_schema({keys.begin(), keys.end()}, R"("required":["input","output"],)")};
}

Codec<Duration> period() {
  auto codec = duration(1s);
  codec.read = [read = codec.read](const Value& value) {
    const std::string text = value.text();
    if (text.ends_with('M') || mentions(text, {"mo"}))
      throw std::invalid_argument(
          fmt::format("{} could be months, which have no one length: write 30d, or for minutes 1min", value.quoted()));
    return read(value);
  };
  return codec;
}

void settle_spending(Settings& settings, std::vector<Diagnostic>& diagnostics) {
  const bool had_faults = !diagnostics.empty();  // which may be why a key seems to be missing
  for (Route& route : settings.routes) {
    route.prices = settings.prices;
    for (Rule& rule : route.rules) {
      const SpendPolicy& spend = rule.policy.spend;
      if (!spend.enabled) continue;
      if (spend.has_limit()) rule.bounds.push_back(bound_of(route, rule));
      if (spend.cost && settings.prices.empty() && !had_faults)
        diagnostics.push_back({{rule.origins.at("spend.cost").line, 1},
                               "spend.cost: needs prices, as in prices: {\"gpt-5*\": {input: 1.25, output: 10}}"});
    }
  }
}

void bound_run(Settings& settings, const SpendPolicy& limits) {
  const bool is_job = !settings.job.empty();
  if (!limits.has_limit() && !is_job) return;
  if (limits.cost && settings.prices.empty())
    throw std::invalid_argument(
        "--max-cost needs prices: list your models under prices in a policy file, and pass that with --config");

  SpendBound bound{limits, is_job ? SpendBound::Kind::job : SpendBound::Kind::run, "job\n" + settings.job,
                   is_job ? "job " + in_quotes(settings.job) : "this run"};
  // A job's counts last as long as any of its answers.
  for (const Route& route : settings.routes) {
    for (const Rule& rule : route.rules) bound.limits.per = std::max(bound.limits.per, rule.policy.idempotency.ttl);
  }
  for (Route& route : settings.routes) {
    for (Rule& rule : route.rules) rule.bounds.push_back(bound);
  }
}

}  // namespace backstop
