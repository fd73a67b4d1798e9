#include <fmt/format.h>

#include "proxy/settings/keys.hpp"
#include "tests/support/sidecar.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

LoadedSettings load(std::string text) {
  Context context;
  context.environment = [](const std::string& name) -> std::optional<std::string> {
    return name == "SECRET" ? std::optional<std::string>{"hunter2"} : std::nullopt;
  };
  return load_settings(std::move(text), "f", context);
}

std::string shown(const Rule& rule) {
  std::string text;
  for (const auto& key : effective_policy(rule)) text += fmt::format("{}={}\n", key.path, key.value);
  return text;
}

TEST(Settings, EachErrorNamesItsPlaceAndItsFix) {
  const std::vector<std::array<std::string, 3>> cases{
      {"defaults:\n  timeouts: {total: 30}", "f:2:21:", "30s for seconds or 30ms"},
      {"defaults:\n  retry: {max_atempts: 3}", "f:2:11:", "did you mean 'max_attempts'"},
      {"routes: {openai: {base_url: a}}", "f:1:19:", "did you mean 'upstream'"},
      {"routes: {openai: {api_key: a}}", "f:1:19:", "as in request_headers"},
      {"prices:\n  *: {input: 1, output: 1}", "f:2:", "pattern in quotes"},
      {"retry: {}", "f:1:1:", "belongs under 'defaults'"},
      {"workers: 1\nworkers: 2", "f:2:1:", "first set on line 1"},
      {"workers: 0", "f:1:10:", "from 1 to 256"},
      {"workers: 010", "f:1:10:", "leading zero"},
      {"listen: ${NOPE}", "f:1:9:", "${NOPE:-value}"},
      {"defaults:\n\tcooldown: off", "f:2:1:", "tab"},
      {"workers:\xC2\xA0 2", "f:1:9:", "no-break space"},
      {"```yaml\nworkers: 2\n```", "f:1:1:", "Markdown fence"},
      {"workers: 1\nlog: {level: ${SECRET}}", "f:2:", "put a variable in quotes"},
      {"routes: {orders: {}}", "f:1:10:", "needs 'upstream'"},
      {"routes: {openai: {rules: [{repeatable: true}]}}", "f:1:27:", "needs 'match'"},
      {"routes: {openai: {request_headers: {a: \"x\\r\\ny: z\"}}}", "f:1:40:", "one line"},
      {"listen: 0.0.0.0:1\nroutes:\n  openai: {request_headers: {x-api-key: k}}", "f:3:1:", "access.token"},
      {"access: {token: '${UNSET}'}\nlisten: 0.0.0.0:1\nroutes: {openai: {request_headers: {x-api-key: k}}}",
       "f:1:17:", "UNSET"},
      {"x-a: &a [*a]", "f:1:10:", "inside the value"},
  };
  for (const auto& [text, place, fix] : cases) {
    EXPECT_THAT(load(text).errors, ElementsAre(AllOf(StartsWith(place), HasSubstr(fix)))) << text;
  }
}

TEST(Settings, ALikelySlipGetsAWarning) {
  const auto warnings = [](std::string_view keys) {
    const LoadedSettings loaded = load(fmt::format("routes:\n  openai: {{{}}}", keys));
    EXPECT_THAT(loaded.errors, IsEmpty());
    return loaded.warnings;
  };
  EXPECT_THAT(warnings("timeouts: {attempt: 1m}, fallbacks: [{model: small}]"),
              ElementsAre(AllOf(StartsWith("f:2:"), HasSubstr("has no key"))));
  EXPECT_THAT(warnings("timeouts: {attempt: 1m}, failover: {after: 5}, fallbacks: [{upstream: 'http://b'}]"),
              ElementsAre(HasSubstr("every attempt")));
  EXPECT_THAT(warnings("request_headers: {authorization: Bearer $KEY_A}"), ElementsAre(HasSubstr("write ${NAME}")));
  EXPECT_THAT(warnings("request_headers: {api-key: '${SECRET}', a: b$c}"), IsEmpty());
  EXPECT_THAT(warnings("rules: [{match: {path: /openai/v1/embeddings}}]"), ElementsAre(HasSubstr("drop /openai ")));
  EXPECT_THAT(warnings("upstream: 'http://vllm/v1', rules: [{match: {path: /v1/embeddings}}]"),
              ElementsAre(HasSubstr("drop /v1 ")));
  EXPECT_THAT(warnings("timeouts: {first_token: 9s}, request_headers: {api-key: k}, fallbacks: [{model: small}, "
                       "{upstream: 'http://vllm'}], "
                       "rules: [{match: {path: /v1/embeddings}}, {match: {path: /openai/deployments/*}}]"),
              IsEmpty());
}

TEST(Settings, EveryErrorIsReportedInOrder) {
  EXPECT_THAT(load("defaults: {cooldown: 3}\nworkers: x").errors, ElementsAre(StartsWith("f:1:"), StartsWith("f:2:")));
}

TEST(Settings, AnErrorNeverQuotesASecret) {
  EXPECT_THAT(load("workers: ${SECRET}\nlisten: ${SECRET}\ndefaults: {timeouts: {total: '${SECRET}'}}\n"
                   "limits: {store_size: '${SECRET}'}\nstore: redis://:hunter2@/x")
                  .errors,
              AllOf(::testing::SizeIs(5), ::testing::Each(Not(HasSubstr("hunter2")))));
}

TEST(Settings, ARuleOverridesItsRouteWhichOverridesTheDefaultsKeyByKey) {
  const Settings settings = settings_of(R"(
x-quick: &quick {connect: 1s, total: 9s}
routes:
  openai:
    rules: [{match: {path: /a}, retry: {backoff: {base: 3s}}}]
    retry: {max_attempts: 2}
defaults:
  retry: {max_attempts: 7, backoff: {max: 4s}}
  timeouts: {<<: *quick, total: 8s}
)");
  const Policy& policy = settings.routes.at(0).rules.at(0).policy;
  EXPECT_EQ(policy.retry.max_attempts, 2);
  EXPECT_EQ(policy.retry.backoff.base, 3s);
  EXPECT_EQ(policy.retry.backoff.max, 4s);
  EXPECT_EQ(policy.timeouts.connect, 1s);
  EXPECT_EQ(policy.timeouts.total, 8s);
}

TEST(Settings, AFileAsPeopleSaveItMeansTheSame) {
  const std::string clean = shown(settings_of("defaults:\n  breaker: off\n  timeouts: {total: 5m}").routes[0].rules[0]);
  for (const auto* text : {"\xEF\xBB\xBF"
                           "defaults:\r\n  breaker: off\r\n  timeouts: {total: 5m}\r\n",
                           "# note\rdefaults:\r  breaker: false\r  timeouts: {total: 5m}\r",
                           "---\ndefaults :  \n  breaker:   OFF  \n  timeouts: {total: ' 5 MIN '}\n...\n"}) {
    EXPECT_EQ(shown(settings_of(text).routes[0].rules[0]), clean) << text;
  }
}

TEST(Settings, AnAliasBombIsRefused) {
  std::string text = "x-0: &a0 [1,1,1,1,1,1,1,1,1,1]\n";
  for (int i = 1; i < 30; ++i) text += fmt::format("x-{0}: &a{0} [*a{1},*a{1},*a{1},*a{1}]\n", i, i - 1);
  EXPECT_THAT(load(text).errors, ElementsAre(HasSubstr("too many values")));
}

TEST(Settings, TheCommentedDefaultPolicyIsTheBuiltInOne) {
  const LoadedSettings file = load_settings_file(BACKSTOP_SOURCE_DIR "/config/backstop.yaml");
  const Settings built_in = settings_of("");
  ASSERT_THAT(file.errors, IsEmpty());
  for (const auto& key : top_level_keys()) EXPECT_EQ(key.show(file.settings), key.show(built_in)) << key.path;
  ASSERT_EQ(file.settings.routes.size(), built_in.routes.size());
  EXPECT_EQ(shown(file.settings.routes[0].rules[0]), shown(built_in.routes[0].rules[0]));
}

TEST(Settings, AReloadCannotChangeWhatNeedsARestart) {
  Settings reloaded = settings_of("workers: 4\nstore: memory\nlog: {level: warn}");
  EXPECT_THAT(keep_restart_only_keys(reloaded, settings_of("")), ElementsAre("workers", "store"));
  EXPECT_EQ(reloaded.workers, 1);
  EXPECT_EQ(reloaded.log.level, log::Level::warn);
}

TEST(Settings, ABadErrorRuleNamesItsLineAndItsFix) {
  const std::vector<std::array<std::string, 2>> cases{
      {"{status: 400}", "add then: retry, fall_back or stop"},
      {"{then: stop}", "would match every error"},
      {"{status: 302, then: stop}", "from 400 to 599"},
      {"{code: x, then: fallback}", "did you mean 'fall_back'"},
      {"{contain: x, then: stop}", "did you mean 'contains'"},
      {"{contains: '', then: stop}", "is empty"},
      {"retry", "takes a mapping"},
  };
  for (const auto& [rule, fix] : cases) {
    EXPECT_THAT(load("defaults:\n  errors:\n    - {code: 1113, then: stop}\n    - " + rule).errors,
                ElementsAre(AllOf(StartsWith("f:4:"), HasSubstr(fix))))
        << rule;
  }
}

TEST(Settings, ARouteThatHidesItsCallersOnASharedStoreNeedsANamespace) {
  const auto warnings = [](std::string_view store, std::string_view keys) {
    return load_settings(fmt::format("store: {}\nroutes: {{openai: {{{}}}}}", store, keys), "policy").warnings;
  };
  EXPECT_THAT(warnings("redis://r", "request_headers: {api-key: k}"), ElementsAre());
  EXPECT_THAT(warnings("redis://r", "idempotency: {scope: route}"), ElementsAre(HasSubstr("idempotency.namespace")));
  EXPECT_THAT(warnings("redis://r", "idempotency: {scope: route, namespace: a}"), ElementsAre());
  EXPECT_THAT(warnings("sqlite", "request_headers: {api-key: k}"), ElementsAre());
}

}  // namespace
}  // namespace backstop::test
