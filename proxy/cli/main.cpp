#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "policies/idempotency.hpp"
#include "proxy/cli/commands.hpp"
#include "proxy/demo/demo.hpp"
#include "proxy/net/tls.hpp"
#include "proxy/settings/keys.hpp"
#include "proxy/telemetry/version.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr int usage_status = 2;

constexpr const char* about =
    "Backstop is a sidecar proxy that gives calls to LLM vendors sane timeouts, retries and deduplication.";

constexpr const char* examples = R"(Examples:
  backstop demo                     see what it does, with no key and no network
  backstop run -- python app.py     run a program through it, with no change to the program
  backstop serve                    then set base_url to http://127.0.0.1:8484/openai/v1

Flags beat BACKSTOP_CONFIG, BACKSTOP_LISTEN, BACKSTOP_ADMIN and BACKSTOP_DATA_DIR, which beat the policy file.)";

/// CLI11's envname would let a command that was not chosen write the variable over the chosen one's flag.
Options options_from_variables() {
  const auto variable = [](const char* name) { return process_variable(name).value_or(""); };
  return {variable("BACKSTOP_CONFIG"), variable("BACKSTOP_LISTEN"), variable("BACKSTOP_ADMIN"),
          variable("BACKSTOP_DATA_DIR")};
}

void add_config(CLI::App& command, Options& options) {
  command.add_option("-c,--config", options.config, "The policy file")->type_name("FILE");
}

void add_admin(CLI::App& command, Options& options) {
  command
      .add_option("--admin", options.admin, "The admin listener: health, metrics and the status page [127.0.0.1:8485]")
      ->type_name("HOST:PORT");
}

void add_data_dir(CLI::App& command, Options& options) {
  command
      .add_option("--data-dir", options.data_dir, "Holds the key store and spooled uploads [~/.local/state/backstop]")
      ->type_name("DIR");
}

/// `word` takes the state to list, or the id to release.
CLI::App& add_keys(CLI::App& app, Options& options, std::string& word) {
  auto& keys = *app.add_subcommand("keys", "List stored idempotency keys, or free one, while the proxy runs");
  add_config(keys, options);
  add_data_dir(keys, options);
  keys.require_subcommand(1);
  keys.add_subcommand("list", "Print each key's id, state and expiry")
      ->fallthrough()
      ->add_option("--state", word, "Only keys in this state")
      ->check(CLI::IsMember(std::vector<std::string>(key_state_names.begin(), key_state_names.end())));
  keys.add_subcommand("release", "Free a key, so that its next request runs")
      ->fallthrough()
      ->add_option("ID", word, "From the 409, the log's key_id, or the list")
      ->required();
  return keys;
}

CLI::App& add_run(CLI::App& app, Options& options) {
  auto& run = *app.add_subcommand("run", "Run a command with its SDKs' base URLs pointing at a proxy of its own");
  add_config(run, options);
  add_data_dir(run, options);
  run.add_option("--resume", options.job, "Name the job: a rerun under this name pays only for what is new")
      ->type_name("JOB")
      ->check([](const std::string& name) { return name.empty() ? "name the job, as in --resume nightly" : ""; });
  run.add_option("--faults", options.fault_rate, "Make this share of attempts fail, to see how the command copes")
      ->type_name("RATE")
      ->check([](const std::string& text) {
        const auto rate = parse_number<double>(text);
        return rate >= 0 && rate <= 1 ? "" : "give a share from 0 to 1, as in --faults 0.2";
      });
  const auto is_count = [](const std::string& text) {
    return parse_number<std::int64_t>(text) >= 0 && (text == "0" || text[0] != '0')
               ? ""
               : "give a whole number, such as 5000";
  };
  run.add_option("--max-calls", options.most.calls, "Refuse inference with 402 after this many calls")
      ->type_name("N")
      ->check(is_count);
  run.add_option("--max-tokens", options.most.tokens, "The same for tokens, input and output together")
      ->type_name("N")
      ->check(is_count);
  run.add_option("--max-cost", options.most.cost, "The same for their cost, by the policy's prices")
      ->type_name("X")
      ->check([](const std::string& text) {
        const auto cost = parse_number<double>(text);
        return cost >= 0 && cost <= 1e12 ? "" : "give a number with no currency, such as 2.50";
      });
  run.add_flag("--progress", options.shows_progress, "Show the calls, tokens and cost so far on one live line");
  run.allow_extras();  // so that a command with no "--" before it gets the message below
  run.footer("Write the command after --, as in: backstop run -- python app.py");
  return run;
}

int dispatch(int argc, char** argv) {
  Options options = options_from_variables();
  std::vector<std::string> command;
  std::string method;
  std::string path;

  CLI::App app(about, "backstop");
  app.set_version_flag("--version", fmt::format("backstop {}", version()));
  app.require_subcommand(0, 1);

  auto& serve =
      *app.add_subcommand("serve", "Run the proxy. With no policy file it serves openai, anthropic and gemini");
  add_config(serve, options);
  serve.add_option("--listen", options.listen, "Where applications connect [127.0.0.1:8484]")->type_name("HOST:PORT");
  add_admin(serve, options);
  add_data_dir(serve, options);

  auto& run = add_run(app, options);
  std::string word;
  auto& keys = add_keys(app, options, word);

  auto& check = *app.add_subcommand("check", "Validate a policy file, and name the line and the fix of each error");
  check.add_option("FILE,-c,--config", path, "The policy file")->required();

  auto& explain =
      *app.add_subcommand("explain", "Show a call's policy, where each value came from, and its worst case");
  add_config(explain, options);
  explain.add_option("--model", options.model, "The model that the call's body names")->type_name("NAME");
  explain.add_option("METHOD", method, "Such as POST")->required();
  explain.add_option("PATH", path, "Such as /openai/v1/chat/completions")->required();

  auto& demo = *app.add_subcommand("demo", "Compare direct and proxied calls to a built-in vendor that misbehaves");

  auto& health = *app.add_subcommand("health", "Exit 0 if a running proxy is ready");
  add_config(health, options);
  add_admin(health, options);

  auto& schema = *app.add_subcommand("schema", "Print the policy file's JSON Schema, for editors");
  app.footer(examples);

  // What follows "--" is the command's own, so the parser must not see it.
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  const auto separator = argc > 1 && std::string_view(arguments[1]) == "run"
                             ? std::ranges::find(arguments, std::string_view("--"))
                             : arguments.end();
  try {
    app.parse(static_cast<int>(separator - arguments.begin()), argv);
    if (separator != arguments.end()) command.assign(separator + 1, arguments.end());
    if (run && command.empty()) throw CLI::RequiredError("a command after --, as in 'backstop run -- python app.py',");
    if (run.remaining_size() > 0) throw CLI::ExtrasError(run.remaining());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_status;
  }

  if (serve) return serve_command(options);
  if (run) return run_command(options, command);
  if (keys) return keys.got_subcommand("list") ? keys_list_command(options, word) : keys_release_command(options, word);
  if (check) return check_command(path);
  if (explain) return explain_command(options, method, path);
  if (demo) return run_demo();
  if (health) return health_command(options);
  fmt::print(schema ? stdout : stderr, "{}\n", schema ? policy_schema() : app.help());
  return schema ? 0 : usage_status;
}

}  // namespace
}  // namespace backstop

int main(int argc, char** argv) {
  backstop::set_up_tls();
  try {
    return backstop::dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
